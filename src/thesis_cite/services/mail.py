"""An e-mail to the writer, if the environment names a server."""

import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import unquote, urlsplit

from thesis_cite.diagnostics import UsageError
from thesis_cite.services import environment
from thesis_cite.services.errors import Unavailable

_SERVER = "THESIS_CITE_SMTP_URL"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def send(subject: str, body: str) -> None:
    """Raises UsageError or Unavailable. Only a server on this machine may go without TLS."""
    if not (address := environment.variable(_SERVER)):
        return
    try:
        url = urlsplit(address)
        host, port = url.hostname, url.port or {"smtp": 587, "smtps": 465}[url.scheme]
        message = _message(subject, body)
    except (ValueError, KeyError):
        host = None
    if not host or url.scheme not in ("smtp", "smtps"):
        raise UsageError(
            f"{_SERVER} is not like smtp://user:password@host:587, or an address is wrong"
        )
    context, seconds = ssl.create_default_context(), environment.timeout(30)
    try:
        with (
            smtplib.SMTP_SSL(host, port, timeout=seconds, context=context)
            if url.scheme == "smtps"
            else smtplib.SMTP(host, port, timeout=seconds)
        ) as server:
            if url.scheme == "smtp" and host not in _THIS_MACHINE:
                server.starttls(context=context)
            if url.username:
                server.login(unquote(url.username), unquote(url.password or ""))
            server.send_message(message)
    except (OSError, UnicodeError) as error:
        # The server's own words may repeat the password.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise Unavailable(host, cause) from None


def _message(subject: str, body: str) -> EmailMessage:
    recipient = environment.variable("THESIS_CITE_SMTP_TO") or environment.email()
    if not recipient:
        raise UsageError("THESIS_CITE_SMTP_TO names no recipient")
    message = EmailMessage()
    message["To"], message["From"] = (
        recipient,
        environment.variable("THESIS_CITE_SMTP_FROM") or recipient,
    )
    message["Subject"] = " ".join(subject.split())
    message["Date"], message["Message-ID"] = (
        formatdate(localtime=True),
        make_msgid(domain="thesis-cite"),
    )
    message.set_content(body)
    return message
