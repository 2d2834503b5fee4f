"""What an evidence table may say. These are patterns of wording, not an understanding of it."""

import polars as pl

_CAUSAL_DESIGNS = r"(?i)mendelian.randomi[sz]ation|\bRCTs?\b|(^|[^-\w])randomi[sz]ed"
_NOT_RANDOMISED = r"(?i)\b((non|not|un|quasi)[- ]?(an? )?(randomi[sz]ed|RCT)|nested|observational)"
_CAUSAL_WORDING = (
    r"(?i)(^|[^-\w])(caus(es?|ed|ing|al|ally|ative)|leads? to|led to|results? in|resulted in|"
    r"prevent(s|ed)?|protect(s|ed)? against|drives|induce[sd]?|triggers|is responsible for|"
    r"(is|are|was|were) due to|(increases|raises|reduces|lowers|decreases) ([\w'-]+ ){0,3}risk|"
    r"(increased|raised|reduced|lowered|decreased) the risk)\b"
)
_CAUSE_OF_DEATH = r"(?i)\b(all.causes?|any cause|causes? of death|cause.specific)\b"
_BLANKET_CLAIMS = (
    r"(?i)\b(no (specific |useful |reliable )?(bio)?markers? (exists?|for|of)|"
    r"(has|have|are|is) no (specific |useful |reliable )?(bio)?markers?|"
    r"(detects?|predicts?|diagnoses|identifies) (all|every|any)\b|"
    r"alone is (enough|sufficient)|(is|are) (enough|sufficient) (alone|on its own|to diagnose))"
)


def is_causal_design(design: pl.Series) -> pl.Series:
    return design.str.contains(_CAUSAL_DESIGNS) & ~design.str.contains(_NOT_RANDOMISED)


def objections(finding: pl.Series, design: pl.Series) -> dict[str, pl.Series]:
    """Each fault of wording, with the rows that have it."""
    is_causal = finding.str.replace_all(_CAUSE_OF_DEATH, "").str.contains(_CAUSAL_WORDING)
    return {
        "is worded causally, and its study design is neither a randomised trial nor Mendelian "
        'randomisation. Say "is associated with".': is_causal & ~is_causal_design(design),
        "is a blanket claim about single markers. Say what the cited study measured, and at what "
        "lead time.": finding.str.contains(_BLANKET_CLAIMS),
    }
