"""The keywords and formats that a schema may use."""

ONE_SCHEMA = {"additionalItems", "additionalProperties", "items", "propertyNames"}
LISTED_SCHEMAS = {"allOf", "anyOf", "items", "oneOf", "prefixItems"}
NAMED_SCHEMAS = {"$defs", "definitions", "patternProperties", "properties"}
SCALAR = {
    *("const", "enum", "type"),
    *("exclusiveMaximum", "exclusiveMinimum", "maximum", "minimum", "multipleOf"),
    *("format", "maxLength", "minLength", "pattern"),
}
_CONTAINER = {"maxItems", "maxProperties", "minItems", "minProperties", "required", "uniqueItems"}
_CORE = {"$anchor", "$id", "$ref", "$schema"}
ANNOTATIONS = {
    *("$comment", "default", "deprecated", "description", "examples", "readOnly", "title", "writeOnly"),
    *("contentEncoding", "contentMediaType", "contentSchema"),
    *("discriminator", "example", "externalDocs", "xml"),  # OpenAPI's.
    *("enumDescriptions", "enumNames", "markdownDescription", "propertyOrdering"),  # Editors' and form builders'.
}
_KNOWN = ONE_SCHEMA | LISTED_SCHEMAS | NAMED_SCHEMAS | SCALAR | _CONTAINER | _CORE | ANNOTATIONS


def is_known(keyword: str) -> bool:
    """Any other is refused, since a misspelt keyword would be ignored. `x-guidance` is more than a note."""
    return keyword in _KNOWN or (keyword.startswith("x-") and keyword != "x-guidance")


_LEAP_YEAR = "(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:0[48]|[2468][048]|[13579][26])00)"
_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_DAY = "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_DATE = f"(?:{_YEAR}-{_DAY}|{_LEAP_YEAR}-02-29)"
_HOUR = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"{_HOUR}:[0-5][0-9](?:\.[0-9]+)?(?:[Zz]|[+-]{_HOUR})"  # No leap second: most readers refuse it.
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_IPV6 = "[0-9A-Fa-f]{0,4}(?::[0-9A-Fa-f]{0,4}){2,7}"
_IPV4_RANGE, _IPV6_RANGE = f"{_IPV4}(?:/(?:3[0-2]|[12]?[0-9]))?", f"{_IPV6}(?:/(?:12[0-8]|1[01][0-9]|[1-9]?[0-9]))?"

LIBRARY_FORMATS = {"duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"}
"""llguidance has patterns for these."""

FORMAT_PATTERNS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}[Tt]{_TIME}",
    # The rest are pydantic's.
    **{f"uuid{n}": f"H{{8}}-H{{4}}-{n}H{{3}}-[89abAB]H{{3}}-H{{12}}".replace("H", "[0-9a-fA-F]") for n in range(1, 9)},
    "base64": "(?:B{4})*(?:B{2}==|B{3}=)?".replace("B", "[A-Za-z0-9+/]"),
    "base64url": "(?:B{4})*(?:B{2}==|B{3}=)?".replace("B", "[A-Za-z0-9_-]"),
    "fraction": r"-?[0-9]+(?:/[1-9][0-9]*|\.[0-9]+)?",
    "ipvanyaddress": f"{_IPV4}|{_IPV6}",
    "multi-host-uri": r"[A-Za-z][A-Za-z0-9+.-]*://[!-~]+",
    "name-email": r"[^<>@]+ <[^<>@ ]+@[^<>@ ]+>|[^<>@ ]+@[^<>@ ]+",
    **{f"ipv4{kind}": _IPV4_RANGE for kind in ("interface", "network")},
    **{f"ipv6{kind}": _IPV6_RANGE for kind in ("interface", "network")},
    **{f"ipvany{kind}": f"{_IPV4_RANGE}|{_IPV6_RANGE}" for kind in ("interface", "network")},
}

OTHER_FORMATS = {
    *("idn-email", "idn-hostname", "iri", "iri-reference", "json-pointer", "regex"),  # The validator checks these.
    *("relative-json-pointer", "uri-reference", "uri-template"),
    *("binary", "byte", "directory-path", "file-path", "json-string", "password", "path"),  # These only annotate.
}
