import io
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

import fitsieve
from fitsieve.report import plotting
from fitsieve.report.blocks import Chart
from fitsieve.report.layout import settle
from fitsieve.report.matrices import draw_scatter_matrix
from fitsieve.report.pictures import figure_of, pictures_of
from fitsieve.report.style import house_style

EVERY_FIGURE = {
    "observed_predicted", "effects", "held_out", "luck", "best_models", "residuals_fitted",
    "residuals_qq", "residuals_terms", "residuals_time", "influence", "correlations",
    "scatterplot_matrix", "time_series", "box_site", "box_season", "drivers",
}  # fmt: skip


def texts_in(svg):
    return {text.text for text in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")}


def is_cut_off(figure):
    figure.draw_without_rendering()
    box = figure.get_tightbbox()
    return bool((box.min < -0.01).any() or (box.max > figure.get_size_inches() + 0.01).any())


def places_in(figure):
    """The corners of each Axes and of its labels, in inches."""
    figure.draw_without_rendering()
    parts = [part for axes in figure.axes for part in (axes, axes.xaxis.label, axes.yaxis.label)]
    return np.array([part.get_window_extent().extents for part in parts]) / figure.dpi


def assert_saved_as_matplotlib_lays_it_out(draw):
    settled = draw()
    FigureCanvasAgg(settled)
    with house_style():
        settle(settled)
    np.testing.assert_allclose(places_in(settled), places_in(draw()), atol=0.03)


def test_the_quick_layout_of_saved_figures_is_matplotlibs(awkward_run):
    for draw in awkward_run[0].figures.values():
        assert_saved_as_matplotlib_lays_it_out(draw)


def test_each_figure_is_a_png_an_svg_and_a_matplotlib_figure(awkward_run):
    result, folder = awkward_run
    assert set(result.figures) == EVERY_FIGURE
    written = {path.name for path in (folder / "figures").iterdir()}
    assert written == {f"{name}.{kind}" for name in EVERY_FIGURE for kind in ("png", "svg")}
    with Image.open(folder / "figures" / "luck.png") as picture:
        assert picture.size == (1050, 900)
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    figure = result.figure("luck")
    assert isinstance(figure, Figure)
    assert figure._repr_png_()[0].startswith(b"\x89PNG")


def test_names_stay_plain_text(awkward_run):
    result, folder = awkward_run
    assert {"$x$", "=1+1", "<script>", "µg/L"} <= texts_in(folder / "figures" / "box_site.svg")
    assert "$x$" in texts_in(folder / "figures" / "influence.svg")
    assert "Observed P $a_{$ µg/L" in texts_in(folder / "figures" / "observed_predicted.svg")
    result.figure("observed_predicted").savefig(io.BytesIO())  # as mathtext, it would not parse


def test_points_are_the_models_own(awkward_table, awkward_run):
    result, _ = awkward_run
    predicted, observed = result.figure("observed_predicted").axes[0].lines[0].get_data()
    np.testing.assert_allclose(predicted, result.predictions["prediction"])
    np.testing.assert_allclose(observed, awkward_table[result.data.target])
    intervals = result.figure("effects").axes[0].collections[0].get_segments()
    name = "<script>alert(1)</script>"  # the strongest
    scale = awkward_table[name].std() / np.log10(observed).std(ddof=1)
    (expected,) = (scale * np.array([e.lower, e.upper]) for e in result.effects if e.name == name)
    np.testing.assert_allclose(intervals[0][:, 0], expected)


def test_the_map_of_best_models_shows_each_term_with_its_sign(awkward_run):
    result, _ = awkward_run
    axes = result.figure("best_models").axes[0]
    names = [label.get_text() for label in axes.get_yticklabels()]
    drawn = {
        (rank, names[int(row)], line.get_label() == "Positive")
        for line in axes.lines
        for rank, row in line.get_xydata()
    }
    assert drawn == {
        (rank, term.name, slope > 0)
        for rank, fit in enumerate(result.models, 1)
        for term, slope in zip(fit.terms, fit.model.coefficients, strict=True)
    }


def test_each_cell_of_the_scatterplot_matrix_holds_its_own_pair():
    columns = np.array([[1, 2, 3, 4], [40, 30, 20, 10], [5, 5, 5, 9.0]])
    axes = draw_scatter_matrix(columns, ["a", "b", "c"]).axes[0]
    x, y = axes.lines[0].get_data()
    for left, bottom, pair in ((0, 1, [0, 1]), (0, 0, [0, 2]), (1, 0, [1, 2])):
        inside = (x // 1 == left) & (y // 1 == bottom)
        expected = np.corrcoef(columns[pair])[0, 1]
        assert np.corrcoef(x[inside], y[inside])[0, 1] == pytest.approx(expected)
    ticks = {tick.get_text(): tick.get_position()[1] for tick in axes.get_yticklabels()}
    assert ticks["40"] == pytest.approx(y[y // 1 == 1].max())


def test_long_names_are_told_apart_and_never_cut_off(awkward_table):
    stem = "Share of the upstream catchment under {} within 500 m of the river channel (%)"
    uses = dict(zip(awkward_table, ["rice", "rubber", "forest", "towns", "fallow"], strict=False))
    target = "Total dissolved phosphorus as P, filtered, annual flow-weighted mean (µg/L)"
    table = awkward_table.rename(columns={name: stem.format(use) for name, use in uses.items()})
    table = table.rename(columns={table.columns[5]: target})
    table["site"] = "River Wear at the old road bridge, " + table["site"].str.encode("utf-8").map(
        bytes.hex
    )
    result = fitsieve.search(
        table, target=[target], group="site", time="date", checks="none", min_terms=4, shuffles=0
    )
    for name, draw in result.figures.items():
        figure = draw()
        assert not is_cut_off(figure), name
        assert_saved_as_matplotlib_lays_it_out(draw)
        if name in ("effects", "best_models", "correlations"):
            labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
            assert all(any(use in label for label in labels) for use in ("rice", "rubber")), name
        if name not in ("correlations", "scatterplot_matrix"):
            assert all(axes.get_xlabel() for axes in figure.axes), name


def test_labels_around_a_fixed_shape_are_not_cut_off():
    def draw():
        figure, axes = plotting.single(6.2, 4.9)
        axes.set(xlim=(1.2e6, 2.25e6), ylim=(4.5e5, 1.43e6), aspect=1)
        figure.colorbar(mpl.cm.ScalarMappable(), axes.inset_axes((1.03, 0, 0.04, 1)), label="y")
        return figure

    assert not is_cut_off(figure_of(Chart("map", "", draw)))


def test_a_pdf_keeps_the_font_type_that_the_user_asked_for(awkward_run):
    figure, seen = awkward_run[0].figure("luck"), []
    figure.canvas.mpl_connect("draw_event", lambda _: seen.append(mpl.rcParams["pdf.fonttype"]))
    with mpl.rc_context({"pdf.fonttype": 42}):
        figure.savefig(io.BytesIO(), format="pdf")
    assert set(seen) == {42}


def test_drawing_neither_reads_nor_changes_the_users_settings(awkward_run):
    chart = Chart("luck", "", awkward_run[0].figures["luck"])
    usual = pictures_of({"luck": chart})
    with mpl.rc_context({"font.size": 30, "axes.facecolor": "black", "savefig.bbox": "tight"}):
        assert pictures_of({"luck": chart}) == usual
        assert mpl.rcParams["font.size"] == 30
