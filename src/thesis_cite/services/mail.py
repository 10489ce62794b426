"""An e-mail to the writer, if the environment names a server."""

import contextlib
import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, getaddresses, make_msgid
from urllib.parse import SplitResult, unquote, urlsplit

from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.regex import regex
from thesis_cite.core.text import encodable
from thesis_cite.services import environment
from thesis_cite.services.environment import Unavailable

_SERVER = "THESIS_CITE_SMTP_URL"
_PORTS = {"smtp": 587, "smtps": 465}
_ADDRESS = regex(r"[^@\s]+@[^@\s]+")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def check() -> None:
    """Raise UsageError for settings with which `send` must fail. No server is asked."""
    if environment.variable(_SERVER):
        _server()
        _message("", "")


def send(subject: str, body: str) -> None:
    """Send an e-mail, with TLS unless the server is local. Raises UsageError or Unavailable."""
    if not environment.variable(_SERVER):
        return
    (url, host, port), message = _server(), _message(subject, body)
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


def _server() -> tuple[SplitResult, str, int]:
    with contextlib.suppress(ValueError):
        url = urlsplit(environment.variable(_SERVER))
        # A `/`, `?` or `#` in a password would make the user's name the host.
        if url.scheme in _PORTS and url.hostname and "@" not in url.path + url.query + url.fragment:
            return url, url.hostname, url.port or _PORTS[url.scheme]
    hint = "Write smtp://user:password@host:587 or smtps://…, and percent-encode the password."
    raise UsageError(f"{_SERVER} is not the address of a mail server", hint)


def _message(subject: str, body: str) -> EmailMessage:
    recipients = _addresses("THESIS_CITE_SMTP_TO", environment.email())
    message = EmailMessage()
    message["To"] = recipients
    message["From"] = _addresses("THESIS_CITE_SMTP_FROM", getaddresses([recipients])[0][1])
    message["Subject"] = " ".join(encodable(subject).split())
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain="thesis-cite")
    message.set_content(encodable(body))
    return message


def _addresses(name: str, default: str) -> str:
    value = environment.variable(name) or default
    found = [address for _, address in getaddresses([value])]
    if not (found and value.isprintable() and all(map(_ADDRESS.fullmatch, found))):
        raise UsageError(f"{name} is not an e-mail address", f"Set it, or unset {_SERVER}.")
    return value
