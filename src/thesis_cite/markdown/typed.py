"""What names, years and signals look like in a citation that is typed as text."""

WORD = r"[A-ZÀ-ÖØ-ÞĀ-Ž][^\W\d_]*(?:[-’'][^\W\d_]+)*"
PARTICLE = r"(?:v[ao]n|de[lnr]?|d[aiu]|dos|l[ae]|te[nr]|zu)"
NAME = rf"(?:{PARTICLE}\s){{0,2}}{WORD}"
AUTHORS = (
    rf"(?P<first>{NAME}(?:\s{WORD}){{0,4}}?)(?:,\s{NAME}){{0,5}}"
    rf"(?P<more>,?\s(?:&|and|und)\s{NAME}|/{NAME}(?:/{NAME})?|\set\sal\.?|\su\.\s?a\.)?"
)
YEAR = r"(?:1[5-9]|20)\d\d"
#: "see also", "vgl. dazu": what may stand before the names.
LEAD = (
    r"(?:(?:[Ss]ee|[Cc]f\.|[Vv]gl\.|[Ss]iehe|[Ee]\.\s?g\.|z\.\s?B\.|[Cc]ompare|but\ssee)"
    r"(?:,?\s(?:also|auch|dazu|hierzu|etwa|e\.\s?g\.|z\.\s?B\.|for\sexample)){0,2},?\s)"
)
DATES = frozenset(
    "january february march april may june july august september october november "
    "december januar februar märz mai juni juli oktober dezember spring summer autumn "
    "fall winter stand".split()
)
