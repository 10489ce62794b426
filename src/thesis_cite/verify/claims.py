"""Whether a source bears out the sentence that cites it. A model's view, so only ever advice."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from thesis_cite.diagnostics import Code
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.evidence.claims import Judge, Label
from thesis_cite.evidence.fulltext import Kind
from thesis_cite.evidence.index import PassageIndex
from thesis_cite.services.models import BadAnswer, Unavailable
from thesis_cite.verify.verdicts import Check, not_checked

_PASSAGES = 5
_FEWEST_WORDS = 4


@dataclass(frozen=True)
class ClaimChecker:
    index: PassageIndex
    judge: Judge
    #: The sources that the index holds, each with whether it has their whole text.
    held: dict[str, bool]
    #: For a claim and a source's key: whether a search by words cannot bridge their languages.
    is_out_of_reach: Callable[[str, str], bool]

    def checks(self, claim: str, keys: Sequence[str]) -> Iterator[Check]:
        """One source of a group is enough."""
        if len(claim.split()) < _FEWEST_WORDS:
            return
        checks = [self._check(claim, key) for key in keys]
        order = (None, Code.UNSUPPORTED_CLAIM, Code.NOT_CHECKED)
        yield from sorted(checks, key=lambda check: order.index(check.code))[:1]

    def _check(self, claim: str, key: str) -> Check:
        if key not in self.held:
            message = f"the claim is not checked: {key} has no full text and no abstract"
            return not_checked(message, f"Put the source at sources/{key}.pdf.")
        try:
            passages = self.index.search(claim, [key], _PASSAGES)
            judgement = self.judge.judge(claim, passages) if passages else None
        except (Unavailable, BadAnswer) as error:
            return not_checked(f"the claim is not checked: {error.message}", error.hint)
        if judgement and judgement.label is Label.SUPPORTED:
            check = Check(f"{key} supports the claim, in the view of {self.judge.name}.")
        elif judgement and judgement.label is Label.CONTRADICTED:
            check = Check(f"{key} seems to contradict this claim", Code.UNSUPPORTED_CLAIM)
        elif self.is_out_of_reach(claim, key):
            message = f"the claim is not checked: it is in another language than {key}"
            return replace(not_checked(message, "Set `embeddings` in thesis.yaml."), key=key)
        elif self.held[key]:
            check = Check(
                f"no passage of {key} seems to support this claim", Code.UNSUPPORTED_CLAIM
            )
        else:
            check = not_checked(
                f"the claim is not checked: it is not in the little that we have of {key}"
            )
        if judgement is None:
            hint = "No passage shares a word with it. For another language, set `embeddings`."
            return replace(check, key=key, hint=hint)
        best = judgement.passage
        where = f", on page {best.page}," if best.page else ""
        where = f", in the {best.kind}," if best.kind in (Kind.ABSTRACT, Kind.NOTES) else where
        hint = f'The best passage{where} is: "{shorten(best.text, 400)}"' if check.code else ""
        return replace(
            check, hint=hint, key=key, passage=best.text, page=best.page, sheet=best.sheet
        )
