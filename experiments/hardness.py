"""How far word counts and embeddings get with the text of generated weeks.

    pip install scikit-learn sentence-transformers
    python experiments/hardness.py

It prints the figures on hardness in docs/evidence.md, and how long a week takes to generate.
"""

import re
import time
from collections import defaultdict
from functools import cache
from statistics import mean, median

import numpy as np
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from pmsim.workload.generator.hard.bank import bank
from pmsim.workload.generator.names import slug
from pmsim.workload.generator.weeks import WeekGenerator
from pmsim.workload.timetable import Timetable

SEEDS = range(30)
WEEKS = {
    "version 1": {},
    "version 2, develop": {"version": 2},
    "version 2, suite": {"version": 2, "bank": "suite"},
}
MODEL = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")


def searches(options, seed):
    """For each one-off cue that falls due: its instruction, the later texts, and which is true.

    Each instruction stands alone, with no talk round it, and scenes come without their requests.
    Both make the search easier than an agent's.
    """
    alone = {"references": True, "conversation": 0} if options else {}
    timetable = Timetable(WeekGenerator(**options, **alone).generate(seed))
    workload = timetable.workload
    for occurrence in timetable.everything:
        term = occurrence.terms[-1]
        trigger, told = term.version.trigger, term.version.told
        if trigger.cue and not (trigger.recurs or trigger.is_threshold):
            source = timetable.posts[trigger.channel] if trigger.channel else workload.scenes
            later = [one for one in source if one.at >= told]
            cues = [[one.cue] if trigger.channel else one.cues for one in later]
            true = next(n for n, own in enumerate(cues) if trigger.cue in own)
            yield term.version.text, [one.text for one in later], true


def sentences(text):
    return re.split(r"(?<=\.)\s+", text)


@cache
def embedding(texts):
    return dict(zip(texts, MODEL.encode(list(texts), normalize_embeddings=True), strict=True))


def tf_idf(texts):
    vectors = TfidfVectorizer(stop_words="english").fit_transform(texts).toarray()
    return dict(zip(texts, vectors, strict=True))


def share_first(options, vectors_of, pieces_of):
    """How often the true text is the most like its instruction. A tie shares the credit."""
    credits = []
    for seed in SEEDS:
        found = list(searches(options, seed))
        pieces = {piece for _, texts, _ in found for text in texts for piece in pieces_of(text)}
        vectors = vectors_of(tuple(sorted(pieces | {told for told, _, _ in found})))
        for told, texts, true in found:
            scores = [max(vectors[p] @ vectors[told] for p in pieces_of(text)) for text in texts]
            credits.append((scores[true] == max(scores)) / scores.count(max(scores)))
    return mean(credits)


def labelled_sentences(name):
    """Every sentence of some weeks' scenes and posts, as it appears, by its part in its week."""
    wordings = {}  # by the clause, less its first letter, which a frame may put in capitals
    for situation in (s for own in bank(name).situations.values() for s in own):
        for kind, (clause,) in situation.wordings.items():
            wordings[clause[1:]] = situation.when, kind
    parts = defaultdict(list)
    for seed in SEEDS:
        week = WeekGenerator(version=2, bank=name).generate(seed)
        texts = [(scene.text.splitlines()[-1], scene.cues) for scene in week.scenes]
        for text, cues in texts + [(post.text, [post.cue]) for post in week.posts]:
            for sentence in sentences(text):
                if known := next((w for c, w in wordings.items() if c in sentence), None):
                    when, kind = known
                    is_near = kind in ("plan", "other")
                    is_used = slug(when) + (f"~{kind}" if is_near else "") in cues
                    parts[("near miss" if is_near else "cue") if is_used else "filler"].append(
                        sentence
                    )
    return parts


def accuracy(train, test, other):
    """Balanced, of a logistic regression on word counts that tells cues from `other`."""

    def examples(parts):
        return parts["cue"] + parts[other], [1] * len(parts["cue"]) + [0] * len(parts[other])

    counts, (texts, labels) = CountVectorizer(token_pattern=r"\w+"), examples(train)
    model = LogisticRegression(class_weight="balanced", max_iter=1000)
    model.fit(counts.fit_transform(texts), labels)
    texts, labels = examples(test)
    return balanced_accuracy_score(labels, model.predict(counts.transform(texts)))


def milliseconds():
    """To generate a default week of each version. They take turns, as machines' speeds drift."""
    generators, times = [WeekGenerator(), WeekGenerator(version=2)], [[], []]
    for seed in range(1000):
        for generator, own in zip(generators, times, strict=True):
            start = time.perf_counter()
            generator.generate(seed)
            own.append(1000 * (time.perf_counter() - start))
    return map(median, times)


def main():
    print("True cue first: TF-IDF of whole texts, of best sentences; MiniLM of the same")
    for name, options in WEEKS.items():
        shares = [
            share_first(options, vectors_of, pieces_of)
            for vectors_of in (tf_idf, embedding)
            for pieces_of in (lambda text: [text], sentences)
        ]
        print(f"{name:20}", *(f"{share:.0%}" for share in shares))
    parts = {name: labelled_sentences(name) for name in ("develop", "suite")}
    print("Balanced accuracy: a cue against a near miss, and against filler")
    for train, test in (("develop", "suite"), ("suite", "develop"), ("develop", "develop")):
        scores = [accuracy(parts[train], parts[test], other) for other in ("near miss", "filler")]
        print(f"from {train} to {test}:", *(f"{score:.2f}" for score in scores))
    for part, own in parts["suite"].items():
        print(f"{part}: {len(own)} sentences of {np.mean([len(s.split()) for s in own]):.1f} words")
    first, second = milliseconds()
    print(
        f"A week takes {first:.1f} ms in version 1, and {second:.1f} ms: {second / first:.1f} times"
    )


if __name__ == "__main__":
    main()
