from .op_db import gaps_of, known_gaps, score_all, summary


def test_only_the_known_gaps_fail(capsys):
    scores = score_all()
    with capsys.disabled():
        print(f"\n{summary(scores)}")
    found, known = gaps_of(scores), known_gaps()
    changes = [f"now fails: {key}: {why}" for key, why in found.items() if key not in known]
    changes += [
        f"now passes, so remove it from the list: {key}" for key in known if key not in found
    ]
    assert not changes, "\n".join(changes)
