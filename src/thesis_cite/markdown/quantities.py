"""Reads the numbers and units of siunitx's commands."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import ROUND_HALF_UP, Context, Decimal

from thesis_cite.core.diagnostics import did_you_mean
from thesis_cite.core.languages import Language
from thesis_cite.core.regex import regex
from thesis_cite.markdown.notation import (
    GREEK,
    THIN,
    Piece,
    Role,
    UnknownNotationError,
    as_tex,
    raised,
    read_group,
    split_outside_braces,
    upright,
)


def _table(text: str) -> dict[str, str]:
    """Read `name=symbol` pairs. A name alone is its own symbol, with µ for a leading u."""
    pairs = (entry.partition("=") for entry in text.split())
    return {
        name: symbol or re.sub("^u", "µ", name).replace("ohm", "Ω") for name, _, symbol in pairs
    }


_PREFIXES = _table(
    "quecto=q ronto=r yocto=y zepto=z atto=a femto=f pico=p nano=n micro=µ milli=m centi=c deci=d "
    "deca=da deka=da hecto=h kilo=k mega=M giga=G tera=T peta=P exa=E zetta=Z yotta=Y ronna=R "
    "quetta=Q kibi=Ki mebi=Mi gibi=Gi tebi=Ti pebi=Pi exbi=Ei zebi=Zi yobi=Yi"
)
_UNITS = _table(
    "ampere=A candela=cd kelvin=K kilogram=kg gram=g metre=m meter=m mole=mol second=s "
    "becquerel=Bq degreeCelsius=°C celsius=°C coulomb=C farad=F gray=Gy hertz=Hz henry=H joule=J "
    "katal=kat lumen=lm lux=lx newton=N ohm pascal=Pa radian=rad siemens=S sievert=Sv steradian=sr "
    "tesla=T volt=V watt=W weber=Wb astronomicalunit=au bel=B dalton=Da day=d decibel=dB degree=° "
    "electronvolt=eV hectare=ha hour=h litre=L liter=L arcminute=′ minute=min arcsecond=″ neper=Np "
    "tonne=t percent=% angstrom=Å bar barn=b knot=kn mmHg nauticalmile=M atomicmassunit=u amu=u "
    "bit byte=B fg pg ng ug mg g kg pm nm um mm cm dm m km as fs ps ns us ms s fmol pmol nmol umol "
    "mmol mol kmol pA nA uA mA A kA ul ml l hl uL mL L hL mHz Hz kHz MHz GHz THz mN N kN MN Pa kPa "
    "MPa GPa mohm kohm Mohm pV nV uV mV V kV nW uW mW W kW MW GW uJ mJ J kJ meV eV keV MeV GeV TeV "
    "kWh fF pF nF uF mF F fH pH nH uH mH H nC uC mC C uT mT T K dB"
)
_SIGNS = GREEK | _table(
    "%=% $=$ #=# &=& pm=± mp=∓ le=≤ leq=≤ ge=≥ geq=≥ approx=≈ sim=∼ ll=≪ gg=≫ times=× cdot=· "
    "circ=° textdegree=° textmu=µ upmu=µ AA=Å euro=€ pounds=£ infty=∞ textendash=– textemdash=—"
)
_SIGNS |= {",": THIN, " ": " ", ";": " "}
_POWERS = {"square": "2", "cubic": "3", "squared": "2", "cubed": "3"}
_WITH_ARGUMENT = ("tothe", "raiseto", "of")
_ANGLES = ("°", "′", "″")

_CHOICES = {
    "per-mode": "power reciprocal symbol fraction repeated-symbol single-symbol symbol-or-fraction",
    "uncertainty-mode": "separate compact",
    "round-mode": "none off places figures",
    "group-digits": "all true none false integer decimal",
    "locale": "UK US DE FR ZA",
    **dict.fromkeys(("separate-uncertainty", "sticky-per", "parse-numbers"), "true false"),
    **dict.fromkeys(("range-units", "list-units", "product-units"), "repeat single"),
}
_COUNTS = ("round-precision", "group-minimum-digits")
_TEXTS = (
    "range-phrase list-separator list-final-separator list-pair-separator output-decimal-marker "
    "group-separator exponent-product inter-unit-product quantity-product number-unit-product"
).split()
# These choose fonts and align tables, and change no sign.
_IDLE = regex(
    r"(?:detect|table|reset|text|propagate|load)-.*|(?:\w+-)?mode|binary-units|abbreviations"
)
_DECIMAL_COMMA = frozenset("de fr es it pt nl da sv no nb nn fi pl cs sk hu ro ru uk tr el".split())

_DIGITS = r"(?:\d{1,60}(?:[.,]\d{0,60})?|[.,]\d{1,60})"
_NUMBER = regex(
    rf"(?P<relation>[<>=≤≥≈∼≪≫]?)(?P<sign>[-+±∓]?)(?P<value>{_DIGITS})?"
    rf"(?:\((?P<digits>{_DIGITS})\)|±(?P<error>{_DIGITS}))?(?:[eEdD](?P<exponent>[-+]?\d+))?",
    re.ASCII,
)
# A power would reach only one of the units of which a declared one is made.
_PREFIX = "|".join(rf"\\{name}" for name in _PREFIXES)
_RAISES = regex(rf"(?:\\(?:per|square|cubic|raiseto\{{.*?\}})|/)\s*(?:{_PREFIX})?\s*$")
_RAISED = regex(r"\^|\\(?:squared|cubed|tothe)")
_LONGEST = 500
_UNIT_TOKEN = regex(r"(?s)\\([A-Za-z]+)|\\.|[^\W\d_]+|\d+(?:\.\d+)?|.")


def read_options(text: str) -> dict[str, str]:
    options = {}
    for entry in filter(str.strip, split_outside_braces(text, ",")):
        name, _, value = map(str.strip, entry.partition("="))
        value = value[1:-1] if read_group(value, 0) == (value[1:-1], len(value)) else value
        if name in _CHOICES:
            if (value := value or "true") not in _CHOICES[name].split():
                hint = f"Choose from: {', '.join(_CHOICES[name].split())}."
                raise UnknownNotationError(f"{name} cannot be {value}", hint)
        elif name in _COUNTS:
            if not re.fullmatch("[0-9]{1,2}", value):
                raise UnknownNotationError(f"{name} cannot be {value}", "Give a whole number.")
        elif name in _TEXTS:
            value = _plain(value)
        elif not _IDLE.fullmatch(name) or name in ("exponent-mode", "prefix-mode"):
            hint = f"{did_you_mean(name, [*_CHOICES, *_COUNTS, *_TEXTS])}Leave it out."
            raise UnknownNotationError(f"the option {name} is not supported", hint)
        options[name] = value
    return options


def _plain(tex: str) -> str:
    """Return the signs that simple TeX prints."""

    def sign(command: re.Match[str]) -> str:
        name = command[1] or command[2]
        if name not in (*_SIGNS, "text", "textrm", "mathrm", "ensuremath"):
            raise UnknownNotationError(f"\\{name} is not supported here", "Write the sign itself.")
        return _SIGNS.get(name, "")

    bare = re.sub(r"(?<!\\)\$", "", tex).replace("~", "\xa0").replace("--", "–")
    return re.sub("[{}]", "", re.sub(r"(?s)\\(?:([A-Za-z]+)\s*|(.))", sign, bare))


@dataclass
class _Factor:
    symbol: list[Piece]
    power: str = "1"
    is_divisor: bool = False
    joint: str | None = None
    """What the writer typed before it, such as a slash."""

    def pieces(self, *, signed: bool = True) -> list[Piece]:
        power = ("-" * (self.is_divisor and signed) + self.power).replace("--", "")
        return [*self.symbol, *([] if power == "1" else [raised(power)])]


@dataclass(frozen=True)
class Quantities:
    """Prints as siunitx does with these options, but with the language's decimal sign."""

    language: Language
    options: Mapping[str, str] = field(default_factory=dict)
    declared: Mapping[str, str] = field(default_factory=dict)
    """The writer's own units."""

    def with_options(self, text: str) -> "Quantities":
        return replace(self, options={**self.options, **read_options(text)})

    def quantity(self, number: str, unit: str = "") -> list[Piece]:
        if self.options.get("parse-numbers") == "false":
            return [Piece(Role.TEX, number), *self._after_number(unit)]
        if len(factors := re.split(r"(?<!\\appro)x|\\times|×", number)) > 1:
            return self.series("product", factors, unit)
        return [*self._number(number, has_unit=bool(unit.strip())), *self._after_number(unit)]

    def series(self, kind: str, numbers: Sequence[str], unit: str = "") -> list[Piece]:
        """Print a `range`, a `list` or a `product`."""
        is_repeated = self.options.get(f"{kind}-units") != "single"
        pieces: list[Piece] = []
        for index, number in enumerate(numbers):
            is_last = index == len(numbers) - 1
            pieces += [self._joint(kind, is_last, len(numbers))] if index else []
            pieces += self.quantity(number, unit if is_repeated or is_last else "")
        return pieces

    def angle(self, text: str) -> list[Piece]:
        if len(parts := text.split(";")) > len(_ANGLES) or not "".join(parts).strip():
            raise UnknownNotationError(f"{text} is not an angle", "Write it as 12.5 or 12;30;15.")
        given = ((part, sign) for part, sign in zip(parts, _ANGLES, strict=False) if part.strip())
        return [piece for part, sign in given for piece in self.quantity(part, sign)]

    def unit(self, text: str) -> list[Piece]:
        factors = list(self._factors(self._expanded(text)))
        mode = self.options.get("per-mode", "power")
        above, below = ([f for f in factors if f.is_divisor is side] for side in (False, True))
        if not below or mode in ("power", "reciprocal") or (mode[:6] == "single" and below[1:]):
            return self._product(factors)
        top = self._product(above) or [upright("1")]
        bottom = self._product(below, signed=False)
        if mode == "fraction":
            return [Piece(Role.TEX, f"\\frac{{{as_tex(top)}}}{{{as_tex(bottom)}}}")]
        if mode == "repeated-symbol":
            return top + [p for f in below for p in (upright("/"), *f.pieces(signed=False))]
        bottom = [upright("("), *bottom, upright(")")] if len(below) > 1 else bottom
        return [*top, upright("/"), *bottom]

    def _joint(self, kind: str, is_last: bool, count: int) -> Piece:
        if kind == "product":
            return Piece(Role.OPERATOR, f"{THIN}×{THIN}")
        if kind == "range":
            name, usual = "range-phrase", f" {self.language.word('to')} "
        elif is_last:
            name = f"list-{'pair' if count == 2 else 'final'}-separator"
            usual = f" {self.language.word('and')} "
        else:
            name, usual = "list-separator", ", "
        joint = self.options.get(name, usual)
        return Piece(Role.UPRIGHT if joint == ", " else Role.WORDS, joint)

    def _after_number(self, unit: str) -> list[Piece]:
        pieces = self.unit(unit)
        if not pieces or (pieces[0].text in _ANGLES and len(pieces) == 1):
            return pieces
        gap = self.options.get("quantity-product", self.options.get("number-unit-product", THIN))
        return [upright(gap), *pieces] if gap else pieces

    def _product(self, factors: Sequence[_Factor], *, signed: bool = True) -> list[Piece]:
        usual = self.options.get("inter-unit-product", THIN)
        pieces: list[Piece] = []
        for index, factor in enumerate(factors):
            joint = usual * bool(index) if factor.joint is None else factor.joint
            pieces += [*([upright(joint)] if joint else []), *factor.pieces(signed=signed)]
        return pieces

    def _expanded(self, text: str) -> str:
        """Put each of the writer's units in its place. One may be declared by others."""

        def expand(command: re.Match[str]) -> str:
            if (name := command[1]) not in self.declared:
                return command[0]
            others = replace(self, declared={k: v for k, v in self.declared.items() if k != name})
            unit = others._expanded(self.declared[name])
            is_raised = _RAISES.search(text, 0, command.start()) or _RAISED.match(
                text, command.end()
            )
            if len(unit) > _LONGEST or (
                is_raised and len(others._product([*others._factors(unit)])) > 1
            ):
                message = f"\\{name} is made of other units, and cannot be used so"
                raise UnknownNotationError(message, "Write out its units here.")
            return f" {unit} "

        text = re.sub(r"\^\s*\{?\\circ\}?\s*", "°", text)
        return re.sub(r"\\([A-Za-z]+)\s*", expand, text)

    def _factors(self, text: str) -> Iterator[_Factor]:
        prefix, position, is_sticky = "", 0, self.options.get("sticky-per") == "true"
        last, coming = None, _Factor([])
        while token := _UNIT_TOKEN.match(text, position):
            name, argument, position = token[1] or token[0], "", token.end()
            is_command = bool(token[1])
            if name in ("^", "_") or (is_command and name in _WITH_ARGUMENT):
                argument, position = _argument(text, position)
            if name.isspace() or name in ("{", "}", ".", "~", "\\,", "*", "·"):
                continue
            if is_command and name in ("text", "textrm", "mathrm", "cdot"):
                continue
            if is_command and name == "per":
                coming.is_divisor = True
            elif is_command and (name in _PREFIXES or name in ("mu", "upmu", "textmu")):
                prefix += _PREFIXES.get(name, "µ")
            elif is_command and name in ("square", "cubic", "raiseto"):
                coming.power = _POWERS.get(name, argument)
            elif argument or (is_command and name in _POWERS):
                if last is None:
                    raise UnknownNotationError(f"{token[0]} follows no unit", "Put it after one.")
                if name in ("_", "of"):
                    last.symbol.append(Piece(Role.SUB, inner=[upright(argument)]))
                else:
                    last.power = _POWERS.get(name, argument)
            elif name in ("/", "("):
                is_bare = name == "/" or coming.joint is not None or last is None
                coming.joint = (coming.joint or "") + THIN * (not is_bare) + name
            else:
                yield from [last] if last else []
                coming.symbol = [upright(prefix + self._symbol(token))]
                coming.joint = "" if name == ")" else coming.joint
                last, prefix = coming, ""
                coming = _Factor([], is_divisor=is_sticky and last.is_divisor)
                if name in ("°", "\\$") and text[position : position + 1].isalpha():
                    coming.joint = ""
        is_open = coming.is_divisor and not (is_sticky and last)
        if is_open or coming.joint or coming.power != "1" or (prefix and last):
            raise UnknownNotationError(f"a unit is missing at the end of {text}", "Add it.")
        yield from [last] if last else [_Factor([upright(prefix)])] if prefix else []

    def _symbol(self, token: re.Match[str]) -> str:
        if not (name := token[1]):
            return _plain(token[0]) if token[0][0] == "\\" else token[0]
        if name not in _UNITS and name not in _SIGNS:
            known = [f"\\{each}" for each in (*_UNITS, *_PREFIXES, *_POWERS, *self.declared)]
            hint = f"Write its symbol, or declare it: \\DeclareSIUnit{{\\{name}}}{{symbol}}."
            raise UnknownNotationError(
                f"\\{name} is not a known unit", did_you_mean(token[0], known) + hint
            )
        return _UNITS.get(name) or _SIGNS[name]

    def _number(self, text: str, *, has_unit: bool) -> list[Piece]:
        bare = "".join(_plain(text).split()).replace("+-", "±").replace("−", "-")
        found = _NUMBER.fullmatch(bare.replace("<=", "≤").replace(">=", "≥"))
        is_power = found and found["exponent"] and not (found["digits"] or found["error"])
        if not (found and (found["value"] or is_power)):
            hint = "Write it as 1234.5, 1.2e-3, 1.23(4) or 1.23 +- 0.04."
            raise UnknownNotationError(f"{text.strip() or 'nothing'} is not a number", hint)
        pieces = [upright(found["sign"].replace("-", "−"))] if found["sign"] else []
        if found["value"]:
            pieces += self._mantissa(found)
        if any("±" in piece.text for piece in pieces[1:]) and (has_unit or found["exponent"]):
            pieces = [upright("("), *pieces, upright(")")]
        if found["exponent"]:
            times = self.options.get("exponent-product", "·" if self._locale == "DE" else "×")
            pieces += [Piece(Role.OPERATOR, f"{THIN}{times}{THIN}")] if found["value"] else []
            pieces += [upright("10"), raised(re.sub(r"^\+?(-?)0*(?=\d)", r"\1", found["exponent"]))]
        relation = [Piece(Role.OPERATOR, found["relation"] + THIN)] if found["relation"] else []
        return relation + pieces

    def _mantissa(self, found: re.Match[str]) -> list[Piece]:
        value, digits, error = (
            (found[name] or "").replace(",", ".") for name in ("value", "digits", "error")
        )
        separates = {"true": "separate", "false": "compact"}
        mode = separates.get(self.options.get("separate-uncertainty", ""))
        mode = self.options.get("uncertainty-mode", mode)
        places = len(value.partition(".")[2])
        if digits and mode == "separate":
            digits, error = "", digits if "." in digits else f"{Decimal(digits).scaleb(-places):f}"
        elif error and mode == "compact" and len(error.partition(".")[2]) == places:
            digits, error = str(int(error.replace(".", ""))), ""
        if error:
            sign = Piece(Role.OPERATOR, f"{THIN}±{THIN}")
            return [upright(self._digits(value)), sign, upright(self._digits(error))]
        if digits:
            return [upright(f"{self._digits(value)}({self._digits(digits)})")]
        return [upright(self._digits(self._rounded(value)))]

    def _rounded(self, value: str) -> str:
        if (mode := self.options.get("round-mode")) not in ("places", "figures"):
            return value
        precision, number = int(self.options.get("round-precision", "2")), Decimal(value)
        if mode == "figures":
            number = Context(max(precision, 1), ROUND_HALF_UP).plus(number)
            precision = max(precision, 1) - 1 - number.adjusted()
        return f"{number.quantize(Decimal(1).scaleb(-precision), ROUND_HALF_UP, Context(300)):f}"

    def _digits(self, value: str) -> str:
        whole, _, fraction = value.partition(".")
        grouped = self.options.get("group-digits", "all")
        least = int(self.options.get("group-minimum-digits", "5"))
        gap = self.options.get("group-separator", THIN)
        if len(whole) >= least and grouped in ("all", "true", "integer"):
            whole = gap.join(re.findall("...?|.", whole[::-1]))[::-1]
        if len(fraction) >= least and grouped in ("all", "true", "decimal"):
            fraction = gap.join(re.findall("...?|.", fraction))
        return (whole or "0") + (self.decimal_sign + fraction if fraction else "")

    @property
    def decimal_sign(self) -> str:
        has_comma = self.language.code in _DECIMAL_COMMA
        has_comma &= self.language.tag.lower() not in ("de-ch", "de-li", "es-mx", "es-us")
        has_comma = self._locale not in ("UK", "US") if self._locale else has_comma
        return self.options.get("output-decimal-marker", "," if has_comma else ".")

    @property
    def _locale(self) -> str | None:
        return self.options.get("locale")


def _argument(text: str, start: int) -> tuple[str, int]:
    """Read a power or a qualifier, with or without braces."""
    if group := read_group(text, start):
        written, end = group
    elif bare := re.compile(r"\s*([-+]?\d+|\w)").match(text, start):
        written, end = bare[1], bare.end()
    else:
        written, end = "", start
    if not (argument := _plain(written).strip()):
        raise UnknownNotationError(f"a power or an index is empty in {text}", "Write it as m^{2}.")
    return argument, end
