import numpy as np
import pytest

from bedside.models.open_set import council


def test_the_vote_on_a_case_worked_by_hand():
    # Two passes, each keeping one feature. They give scores of 6:3:1 and of 4:1:5, so the means are 0.5, 0.2 and 0.3,
    # and the variances 0.1², 0.1² and 0.2².
    state = {
        "head_weight": np.log([[6, 4], [3, 1], [1, 5]]),
        "head_bias": np.zeros(3),
        "dropout_kept": np.eye(2, dtype=bool),
        "councils": np.array([[0, 0, 1], [1, 0, 1], [1, 1, 0]], bool),
    }
    votes = {name: np.exp(score[0]) for name, score in council.score(state, np.ones((1, 2))).items()}
    assert votes == pytest.approx({"council": 0.04, "all-vote": 0.025, "leader": 0.01})


def test_a_council_holds_the_classes_that_are_steady_when_its_leader_is_right():
    leaders, targets = np.array([0, 0, 0, 1, 1]), np.array([0, 0, 2, 1, 1])
    uncertainty = np.array(
        [
            [0.0, 0.20, 0.0],  # Under leader 0, class 1 has a variance of 0.01², and class 2 of 0.1².
            [0.0, 0.22, 0.2],
            [0.0, 0.90, 0.1],  # The leader is wrong here, so this does not count against class 1.
            [0.0, 0.00, 0.0],  # Under leader 1 nobody is steady, and class 2 never leads: all others vote.
            [0.2, 0.00, 0.2],
        ]
    )
    councils = council.elect(leaders, uncertainty, targets, credibility=0.001)
    assert councils.astype(int).tolist() == [[0, 1, 0], [1, 0, 1], [1, 1, 0]]
