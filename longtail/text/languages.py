"""The language that a model reads."""

import re

ENGLISH = "en"


def language_code(written: str) -> str:
    if not re.fullmatch("[a-z]{2,3}", code := written.strip().lower()):
        raise ValueError("give the language's ISO 639 code, such as en, es or de")
    return ENGLISH if code == "eng" else code
