import pandas as pd

from sida.report.figures import heatmaps, scores, style


def words_in(figure):
    return [text.get_text().strip() for text in figure.axes[0].texts]


def test_both_routes_of_sida_plus_are_drawn_as_supervised():
    methods = ["single_batch", "sida_plus", "sida_plus_corrected"]
    table = pd.DataFrame({"method": methods, "query": "a", "accuracy": 0.5, "macro_f1": 0.5})
    (legend,) = scores.mapping_means(table).legends
    assert [text.get_text() for text in legend.get_texts()] == ["supervised", "control"]


def test_a_score_that_rounds_to_zero_has_no_sign():
    table = pd.DataFrame({"method": ["label_control"], "metric": "mean", "value": -0.001})
    assert words_in(scores.scoreboard(table)) == ["0.00"]


def row_names(figure):
    return [name.get_text() for name in figure.axes[0].get_yticklabels()]


def test_a_method_without_a_score_keeps_its_row():
    methods = ["harmony", "limma", "limma"]
    table = pd.DataFrame({"method": methods, "metric": "mean", "value": [None, 0.2, 0.4]})
    figure = scores.scoreboard(table)
    assert words_in(figure) == ["does not apply", "0.30"]
    assert [bar.get_center()[1] for bar in figure.axes[0].patches if bar.get_width() > 0] == [1]


def test_names_are_never_read_as_formulas(tmp_path):
    name = r"$\nonsense{$"
    scored = {"method": [name], "cell_type": name, "metric": "hidden", "value": 0.5}
    for figure in (
        heatmaps.scoreboard_types(pd.DataFrame(scored)),
        scores.scoreboard(pd.DataFrame(scored)),
    ):
        style.save(figure, [tmp_path / "figure.png"])
        assert name in row_names(figure)[0]


def test_mapping_is_numbered_when_targets_outnumber_queries():
    scored = {"method": "harmony", "query": "a", "target": ["b", "c"], "accuracy": [0.5, 0.75]}
    assert words_in(heatmaps.mapping(pd.DataFrame(scored))) == ["0.50", "0.75"]
