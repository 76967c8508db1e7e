"""Random device selectors in CEL, typed well enough that the API server accepts most of them.

They read the attributes `type`, `productName`, `profile` (strings), `index` (int), `healthy` (bool)
and `driverVersion`, and the capacities `memory`, `power` and `multiprocessors`. Give devices only
some of these, so that errors arise and get absorbed.
"""

import re

from e2e.differential.dice import Dice

DRIVER = "gpu.nvidia.com"

# For each type, the forms that end the recursion and those that go on. <name> is a hole.
_FORMS: dict[str, tuple[list[str], list[str]]] = {
    "bool": (
        ["true", "false", "<A>.healthy", "has(<A>.<id>)", f"device.driver == '{DRIVER}'"],
        [
            "(<bool> && <bool>)",
            "(<bool> || <bool>)",
            "!(<bool>)",
            "(<bool> ? <bool> : <bool>)",
            "(<int> <relation> <int>)",
            "(<string> <relation> <string>)",
            "(<any> <relation> <any>)",
            "(<any> <relation> <string>)",
            "(<int> <relation> <any>)",
            "(<string> in <strings>)",
            "(<any> in [<int>, <int>])",
            "('<id>' in <A>)",
            "(<strings> == [<string>, <string>])",
            "<string>.<search>(<string>)",
            "<string>.matches(<pattern>)",
            "<quantity>.<comparison>(<quantity>)",
            "(<quantity> == <quantity>)",
            "<quantity>.isInteger()",
            "(<quantity>.asApproximateFloat() > double(<int>))",
            "<version>.<comparison>(<version>)",
            "isQuantity(<string>)",
            "isSemver(<string>, <bool>)",
            "<optional>.hasValue()",
            "[<int>, <int>].<quantifier>(n, <int> / n <relation> <int>)",
            "[<string>, <string>].<quantifier>(s, s.<search>(<string>) || <bool>)",
            "<A>.<quantifier>(k, <A>[k] <relation> <string>)",
            "cel.bind(x, <any>, <bool> || x == <string>)",
        ],
    ),
    "int": (
        ["0", "1", "2", "3", "(-1)", "550", "9223372036854775807", "<A>.index"],
        [
            "(<int> <operator> <int>)",
            "(-(<int>))",
            "size(<string>)",
            "size(<strings>)",
            "int(<string>)",
            "<string>.indexOf(<string>)",
            "<string>.lastIndexOf(<string>)",
            "<string>.indexOf(<string>, <int>)",
            "<string>.lastIndexOf(<string>, <int>)",
            "<quantity>.compareTo(<quantity>)",
            "<quantity>.asInteger()",
            "<version>.compareTo(<version>)",
            "<version>.major()",
            "{'gpu': <int>, 'mig': <int>}[<string>]",
        ],
    ),
    "string": (
        ["''", "'gpu'", "'mig'", "'A'", "'0'", "' 1.2 '", "'v1.02'", "'é0é'", "<A>.<text>"],
        [
            "(<string> + <string>)",
            "<string>.lowerAscii()",
            "<string>.upperAscii()",
            "<string>.trim()",
            "<string>.charAt(<int>)",
            "<string>.substring(<int>)",
            "<string>.substring(<int>, <int>)",
            "<string>.replace(<string>, <string>)",
            "<string>.replace(<string>, <string>, <int>)",
            "<string>.find(<pattern>)",
            "<strings>[<int>]",
            "<A>.?<text>.orValue(<string>)",
        ],
    ),
    "strings": (
        ["['gpu', 'mig']", "['0']"],
        [
            "[<string>, <string>]",
            "<string>.split(<string>)",
            "<string>.split(<string>, <int>)",
            "<string>.findAll(<pattern>)",
            "[<string>, <string>].filter(s, s <relation> <string>)",
            "[<string>].map(s, s + <string>)",
        ],
    ),
    "quantity": (
        ["<C>.memory", "<C>.power", "<C>.multiprocessors", "quantity('<amount><unit>')"],
        [
            "<quantity>.add(<quantity>)",
            "<quantity>.sub(<int>)",
            "<C>.?power.orValue(<quantity>)",
        ],
    ),
    "version": (
        ["<A>.driverVersion", "semver('550.54.15')", "semver('560.0.0-rc.2')"],
        ["semver(<string>, true)", "<A>.?driverVersion.orValue(<version>)"],
    ),
    "optional": (["<A>.?<id>", "<A>[?'<id>']"], ["<optional>.or(<optional>)"]),
    "any": (["<A>.<id>"], ["<optional>.value()", "<optional>.orValue(<any>)"]),
    "pattern": (["r'<piece>'"], ["r'<piece><piece>'", "r'(?i)<piece>'", "r'^(<piece>)$'"]),
    "piece": (
        ["A", "g", "0", ".", r"\d", r"\w+", r"\s", "[^A-Z]*", "[0-9]{2,3}", ".*?", r"\b", "[Aa]"],
        ["<piece><piece>", "<piece>|<piece>", "(?:<piece>)?", "(<piece>)+", "^<piece>", "<piece>$"],
    ),
}
_WORDS = {
    "A": [f"device.attributes['{DRIVER}']"],
    "C": [f"device.capacity['{DRIVER}']"],
    "id": ["type", "productName", "profile", "index", "healthy", "driverVersion"],
    "text": ["type", "productName", "profile"],
    "relation": ["==", "==", "!=", "<", "<=", ">", ">="],
    "operator": ["+", "-", "*", "/", "%"],
    "search": ["contains", "startsWith", "endsWith"],
    "comparison": ["isLessThan", "isGreaterThan"],
    "quantifier": ["all", "exists", "exists_one"],
    "amount": ["0", "1", "14", "80", "-3", "0.5", "9984"],
    "unit": ["", "m", "k", "Mi", "Gi", "G", "e2"],
}


def _fill(dice: Dice, hole: str, depth: int) -> str:
    if hole in _WORDS:
        return dice.choice(_WORDS[hole])
    leaves, branches = _FORMS[hole]
    form = dice.choice(branches if dice.random() < depth / 3 else leaves)
    return re.sub(r"<(\w+)>", lambda inner: _fill(dice, inner[1], depth - 1), form)


def random_selector(dice: Dice) -> str:
    return _fill(dice, "bool", dice.randint(3, 4))
