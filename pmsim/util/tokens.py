"""Tokens, as pmsim counts them where no tokenizer is at hand."""

from math import ceil

CHARACTERS_A_TOKEN = 4


def tokens_in(text: str) -> int:
    return ceil(len(text) / CHARACTERS_A_TOKEN)
