"""Text to expression trees, by R's grammar with Python's spellings allowed beside R's."""

import json
import re
from itertools import islice
from typing import NoReturn

from classipy.display import format_label
from classipy.errors import ClassipyError
from classipy.formula.language import syntax
from classipy.formula.language.syntax import NAME, PRECEDENCE, Call, Constant, Expression, Sum
from classipy.formula.limits import MAX_LENGTH, MAX_NESTING

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?"
_QUOTES = "`\"'\u2018\u2019\u201c\u201d"
_QUOTED = (
    r"""`(?:[^`\\]|\\.)*+`|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
    r"|[\u201c\u201d][^\u201c\u201d]*+[\u201c\u201d]|[\u2018\u2019][^\u2018\u2019]*+[\u2018\u2019]"
)
_TOKEN = re.compile(
    r"(?:[\s\u200b\ufeff]|(?<!\S)#[^\n]*)*+"  # spaces and comments
    rf"({NAME}(?:::{NAME})?|{_NUMBER}|\*\*|//|[<>=!]=|&&|\|\||%[a-z*/>]*%"
    rf"|{_QUOTED}|[{_QUOTES}].*|\S|\Z)",  # an open quote takes the rest, to be scanned only once
    re.DOTALL,
)
_is_quoted = re.compile(_QUOTED, re.DOTALL).fullmatch
_is_number = re.compile(_NUMBER).fullmatch
_starts_name = re.compile(NAME).match
_TYPESET = {"\u2217": "*", "\u02c6": "^", "\u2264": "<=", "\u2265": ">=", "\u2260": "!="}
_TYPESET |= dict.fromkeys("\u02dc\u223c\uff5e", "~") | dict.fromkeys("\u2212\u2013", "-")
"""The operators as they come when pasted from a book or from slides."""
_SPELLINGS = {"**": "^", "//": "%/%", "%": "%%", "&&": "&", "||": "|"}
_SPELLINGS |= {"and": "&", "or": "|", "in": "%in%"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_HINTS = {
    "$": "Write the column's name alone, x for df$x, and pass the frame as data.",
    "[": "There is no indexing. Write the column's name alone, and choose rows with subset=.",
    "=": "Write == to compare, and ~ after the response.",
    ",": 'Join terms with +, and list values as c("a", "b"). Data and options go outside the text.',
    "~": 'A formula has one ~, and a condition has none. For "not", write !.',
    ";": "Take this away, or join terms with +.",
    "": "Something is missing at the end.",
    **dict.fromkeys("@{", 'To use a Python value, write it into the text, as in f"x > {limit}".'),
    **dict.fromkeys(")]", "This bracket has no partner, or something is missing before it."),
}
_NAME_HINT = "Join terms with +, and put a name with spaces or symbols in back-ticks: `my var`."


class GeneratedFormula(str):
    """A formula written out from a design's own terms, and so of any length."""


def parse_formula(text: str) -> tuple[Expression | None, Expression]:
    """The response, if there is one, and the right side."""
    if not isinstance(text, str):
        raise ClassipyError(
            f'The formula must be a string such as "y ~ x + z", not {type(text).__name__}. '
            "It comes first, and the data second."
        )
    parser = _Parser(text, "formula")
    response = None if parser.token == "~" else parser.expression()
    if not parser.token:
        parser.fail('A formula needs a ~ after the response, as in "y ~ x + z".')
    parser.expect("~")
    right = parser.expression()
    parser.expect("")
    return response, right


def parse_condition(text: str) -> Expression:
    parser = _Parser(text, "condition")
    condition = parser.expression()
    parser.expect("")
    return condition


def _number(token: str) -> Constant:
    number = float(token.removesuffix("L"))
    if token.isdecimal() and 2**53 < number < 2**127:  # float64 would round an identifier
        return Constant(int(token), token)
    in_full = number.is_integer() and number < (2**31 if token.endswith("L") else 1e5)
    return Constant(number, str(int(number)) if in_full else format_label(number))


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, code)


def _unquote(token: str) -> str:
    return re.sub(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|.)", _unescape, token[1:-1], flags=re.S)


class _Parser:
    """Precedence climbing over tokens. The empty token marks the end."""

    def __init__(self, text: str, what: str) -> None:
        if len(text) > MAX_LENGTH and not isinstance(text, GeneratedFormula):
            raise ClassipyError(
                f"The {what} has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. "
                'Write "y ~ ." for all the other columns.'
            )
        self.text, self.what = text, what
        self.tokens: list[str] = [_TYPESET.get(t, t) for t in (*_TOKEN.findall(text), "")]
        self.token = self.tokens[0]
        self.position = self.depth = self.deepest = 0

    def advance(self) -> str:
        token = self.token
        self.position += 1
        self.token = self.tokens[self.position]
        return token

    def expect(self, token: str) -> None:
        if self.token != token:
            self.fail(f"A closing {token} is missing." if not self.token else None)
        self.advance()

    def fail(self, hint: str | None = None) -> NoReturn:
        at = next(islice(_TOKEN.finditer(self.text), self.position, None)).start(1)
        if self.token and self.token[0] in _QUOTES and not _is_quoted(self.token):
            hint = "This quote is never closed."
        elif hint is None and len(self.token) > 2 and self.token[0] == "%":
            hint = "The operators of this kind are %in%, %% and %/%."
        start = max(at - 50, 0)
        excerpt = re.sub(r"\s", " ", self.text[start : at + 25])
        raise ClassipyError(
            f"Cannot read the {self.what} at character {at + 1}:\n"
            f"    {excerpt}\n    {' ' * (at - start)}^\n"
            f"{hint or _HINTS.get(self.token, _NAME_HINT)}"
        )

    def reach(self, depth: int) -> None:
        self.deepest = max(self.deepest, depth)
        if depth > MAX_NESTING:
            self.fail(f"It is nested more than {MAX_NESTING} deep. Compute a column first.")

    def expression(self, above: int = 0) -> Expression:
        """Read on while operators bind more tightly than `above`."""
        outer, self.deepest = self.deepest, 0
        self.depth += 1
        self.reach(self.depth)
        left = self.operand()
        while True:
            negated = self.token == "not" and self.tokens[self.position + 1] == "in"
            operator = "%in%" if negated else _SPELLINGS.get(self.token, self.token)
            precedence = PRECEDENCE.get(operator, 0)
            if precedence <= above or operator == "!":
                break
            self.reach(self.deepest + 1)  # all that was read so far sinks one level
            if operator in "+-":
                left = self.sum(left)
                continue
            for _ in range(1 + negated):
                self.advance()
            right = self.expression(precedence - 1 if operator == "^" else precedence)
            left = Call(operator, (left, right))
            if negated:
                self.reach(self.deepest + 3)
                left = Call("(", (Call("!", (left,)),))
            if operator in syntax.COMPARISONS and self.token in syntax.COMPARISONS:
                self.fail("Join two comparisons with &, as in 0 < x & x < 1.")
        self.depth -= 1
        self.deepest = max(self.deepest, outer)
        return left

    def sum(self, first: Expression) -> Sum:
        arguments, signs = [first], ["+"]
        while self.token in ("+", "-"):
            signs.append(self.advance())
            arguments.append(self.expression(PRECEDENCE["+"]))
        return Sum(tuple(arguments), "".join(signs))

    def operand(self) -> Expression:
        token = self.token
        following = self.tokens[self.position + 1]
        if token == "!" or (token == "not" and (following == "(" or _starts_name(following))):
            self.advance()
            return Call("!", (self.expression(PRECEDENCE["!"]),))
        if _starts_name(token):
            if following == "(":
                self.advance()
                return self.call(token, ")")
            return syntax.WORDS.get(self.advance(), token)
        if token in ("+", "-"):
            return Call(self.advance(), (self.expression(syntax.SIGN_PRECEDENCE),))
        if token == "(":
            self.advance()
            inner = self.expression()
            self.expect(")")
            return Call("(", (inner,))
        if token == "[":
            return self.call("c", "]")
        if _is_number(token):
            return _number(self.advance())
        if _is_quoted(token):
            text = _unquote(self.advance())
            return text if token[0] == "`" else Constant(text, json.dumps(text, ensure_ascii=False))
        return self.fail(_HINTS.get(token, "A name or a number is expected here."))

    def is_lone_name(self) -> bool:
        return bool(_starts_name(self.token)) and self.tokens[self.position + 1] in (",", ")")

    def call(self, function: str, closing: str) -> Call:
        self.advance()
        arguments: list[Expression] = []
        keywords: list[str] = []
        while self.token != closing:
            if arguments:
                self.expect("," if self.token else closing)
            keyword, is_named = "", self.tokens[self.position + 1] == "="
            if is_named and (_starts_name(self.token) or _is_quoted(self.token)):
                keyword = _unquote(self.token) if _is_quoted(self.token) else self.token
                self.advance()
                self.expect("=")
            # In C(g, sum) the second name is that of the contrasts, even if a column has it too.
            is_contrasts = keyword.startswith("c") or (not keyword and len(arguments) == 1)
            keywords.append(keyword)
            if function in ("C", "stats::C") and is_contrasts and self.is_lone_name():
                arguments.append(Constant(self.token, self.advance()))
            else:
                arguments.append(self.expression())
        self.advance()
        return Call(function, tuple(arguments), tuple(keywords))
