"""What the checks of fairness share: questions go to a reader, and its answers are scored."""

from collections import Counter
from pathlib import Path
from random import Random


def sample(found, wanted):
    """Return so many of each kind, shuffled. Each is its kind, its question and its answer."""
    random, chosen = Random(0), []
    for kind, count in wanted.items():
        chosen += random.sample([one for one in found if one[0] == kind], count)
    random.shuffle(chosen)
    return chosen


def main(heading, chosen, questions, answers=None):
    """Write the file of questions; or given a file of answers, score it."""
    if answers is None:
        texts = [f"## {number}\n{text}\n" for number, (_, text, _) in enumerate(chosen, 1)]
        Path(questions).write_text("\n".join([heading, *texts]), encoding="utf-8")
        return
    lines = [line.partition(" ") for line in Path(answers).read_text().splitlines()]
    said = {int(number): answer.strip() for number, _, answer in lines if number.isdigit()}
    agreed = Counter()
    for number, (kind, text, answer) in enumerate(chosen, 1):
        if said[number] == answer:
            agreed[kind] += 1
        else:
            print(f"## {number} ({kind}) is {answer}, and not {said[number]}\n{text}\n")
    print(f"Agreed on {agreed.total()} of {len(chosen)}:", dict(agreed))
