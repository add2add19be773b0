import pandas as pd

from sida.report.figures import scores


def test_both_routes_of_sida_plus_are_drawn_as_supervised():
    methods = ["single_batch", "sida_plus", "sida_plus_corrected"]
    table = pd.DataFrame({"method": methods, "query": "a", "accuracy": 0.5, "macro_f1": 0.5})
    (legend,) = scores.mapping_means(table).legends
    assert [text.get_text() for text in legend.get_texts()] == ["supervised", "control"]


def test_a_score_that_rounds_to_zero_has_no_sign():
    table = pd.DataFrame({"method": ["label_control"], "metric": "mean", "value": -0.001})
    assert [text.get_text() for text in scores.scoreboard(table).axes[0].texts] == ["0.00"]
