import pandas as pd

from sida.report.figures import heatmaps, label_types, scores, style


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


def shares(*rows):
    table = pd.DataFrame(rows, columns=["batch", "label", "type", "cells"])
    totals = table.groupby(["batch", "label"])["cells"].transform("sum")
    return table.assign(share=table["cells"] / totals)


def row_names(figure):
    return [name.get_text() for name in figure.axes[0].get_yticklabels()]


def test_labels_that_stand_for_other_types_come_first():
    table = shares(
        ("a", "b cells", "B", 900),
        ("a", "stray", "B", 2),
        ("b", "CD8 T", "CD8 T", 60),
        ("b", "CD8 T", "NK", 40),
        ("b", "PP", "gamma", 100),
        ("c", "", "B", 500),
        ("c", "", "NK", 500),
    )
    figure = label_types.draw(table)
    assert row_names(figure) == ["b: CD8 T", "a: stray", "b: PP", "c: unlabelled", "a: b cells"]
    assert words_in(figure)[:3] == ["60% CD8 T", "40% NK", "100% B"]
    kinds = "1 split between types, 2 under another name, 1 unlabelled, 1 as named"
    assert figure.axes[0].get_title() == f"From the top: {kinds}"


def test_of_many_labels_the_notable_are_shown_and_the_title_says_so():
    plain = [(f"batch {n}", "B", "B", 500) for n in range(1000)]
    renamed = [(f"batch {n}", "PP", "gamma", 500) for n in range(100)]
    split = [("last", "B", "B", 70), ("last", "B", "NK", 30)]
    figure = label_types.draw(shares(*plain, *renamed, *split))
    assert len(row_names(figure)) == label_types.MOST_ROWS
    assert row_names(figure)[0] == "last: B"
    assert figure.axes[0].get_title().endswith("Not shown: 31 under another name, 1,000 as named")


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
        label_types.draw(shares((name, name, name, 10))),
        heatmaps.scoreboard_types(pd.DataFrame(scored)),
        scores.scoreboard(pd.DataFrame(scored)),
    ):
        style.save(figure, [tmp_path / "figure.png"])
        assert name in row_names(figure)[0]


def test_mapping_is_numbered_when_targets_outnumber_queries():
    scored = {"method": "harmony", "query": "a", "target": ["b", "c"], "accuracy": [0.5, 0.75]}
    assert words_in(heatmaps.mapping(pd.DataFrame(scored))) == ["0.50", "0.75"]
