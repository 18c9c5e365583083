"""Is what the model hears useful? Three features, scripted step by step on real projects."""

import argparse

from tests.benchmarks.features import django_redirects, markdown_anchors, sqlparse_masking
from tests.benchmarks.features.checkout import checkout
from tests.benchmarks.features.replay import replay
from tests.benchmarks.features.transcript import HEADER
from tests.support.install_servers import CACHE

FOLDER = CACHE / "features"
FEATURES = [sqlparse_masking.FEATURE, markdown_anchors.FEATURE, django_redirects.FEATURE]


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    print(HEADER, flush=True)
    misses = []
    for feature in FEATURES:
        with checkout(feature) as root:
            transcript = replay(feature, root)
        (FOLDER / f"{feature.package}.txt").write_text(transcript.text(), encoding="utf-8")
        print(transcript.row(), flush=True)
        misses += [f"{feature.package}: {miss}" for miss in transcript.misses()]
    print(f"\nThe transcripts are in {FOLDER}")
    for miss in misses:
        print(f"Goal missed on {miss}")
    return 1 if misses else 0
