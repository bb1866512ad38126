"""Maps and GeoPackages, from tables as users give them."""

import json
from dataclasses import replace

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from click.testing import CliRunner
from matplotlib.backends.backend_agg import FigureCanvasAgg
from numpy.testing import assert_allclose
from spatial.sites import simulate

import fitsieve
from fitsieve.cli.program import program
from fitsieve.report import maps, plotting
from fitsieve.report.geopackage import write_layers
from fitsieve.report.limits_broken import LimitsBroken
from fitsieve.report.map_layers import Frame, Layer

ORIGIN = np.array([500_000, 4_500_000])
QUICK = {"id": "site", "candidates": ["a", "b"], "validate": False}


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 1, (2, 40))
    columns = {"site": [f"{i:03}" for i in range(40)], "a": a, "b": b}
    columns |= {"up": 10 * a + rng.normal(0, 0.1, 40), "side": 10 * b + rng.normal(0, 0.1, 40)}
    points = shapely.points(ORIGIN + rng.uniform(0, 2000, (40, 2)))
    return geopandas.GeoDataFrame(columns, geometry=points, crs=32629)


@pytest.fixture(scope="module")
def catchments():
    """Within both limits, above one, above both, far outside the samples, and unknown."""
    west = ORIGIN[0] + 400 * np.arange(5)
    columns = {"site": list("VWXYZ"), "a": [0.3, 0.7, 0.7, 9, None], "b": [0.3, 0.3, 0.7, 0.3, 0.3]}
    shapes = shapely.box(west, ORIGIN[1], west + 400, ORIGIN[1] + 2000)
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=32629)


@pytest.fixture(scope="module")
def results(samples, catchments):
    return fitsieve.search(
        samples,
        target=["up", "side"],
        predict=catchments,
        limits=["up=:5", "side=:5"],
        max_terms=1,
        checks="none",
        **QUICK,
    )


def test_the_right_polygons_are_hatched_and_marked(results):
    axes = results[0].figure("map_predictions").axes[0]
    (hatched,) = (layer for layer in axes.collections if layer.get_hatch())
    wests = sorted(path.vertices[:, 0].min() - ORIGIN[0] for path in hatched.get_paths())
    assert wests == [400, 800, 1200]
    (diamonds,) = (line for line in axes.lines if line.get_marker() == "D")
    assert_allclose(diamonds.get_xydata(), [ORIGIN + np.array([1400, 1000])])
    labels = [text.get_text() for text in axes.get_legend().get_texts()]
    assert labels == ["Outside the limits (3)", "Extrapolated (1)", "No prediction", "Sample"]


def test_limits_broken_are_counted_and_a_gap_is_no_pass(results, tmp_path):
    broken = LimitsBroken.of(results)
    assert broken.counts.tolist() == [0, 1, 2, 1, 0]
    assert broken.is_partial.tolist() == [False] * 4 + [True]
    (section,) = maps.summary_sections(results)
    assert "Of 5 places, 3 are predicted" in section.blocks[0].text
    assert section.blocks[2].frame.values.tolist()[0] == ["X", 2, "up and side"]
    assert section.blocks[1].draw().axes[0].get_legend().get_texts()[-1].get_text() == "Unknown"
    maps.write_summary_files(results, tmp_path)
    layer = geopandas.read_file(tmp_path / "maps.gpkg", layer="limits_broken")
    assert layer.limits_broken.tolist() == [0, 1, 2, 1, 0]
    assert maps.summary_sections(results[:1]) == []


def test_targets_with_different_rows_are_matched_by_place(samples):
    gappy = samples.assign(up=samples.up.mask(samples.index < 3))
    found = fitsieve.search(gappy, target=["up", "side"], limits=["up=:5", "side=:5"], **QUICK)
    broken = LimitsBroken.of(found)
    counts = pd.Series(broken.counts, broken.layer.rows.ids).sort_index().to_numpy()
    is_plain = ((samples[["a", "b"]] - 0.5).abs() > 0.02).all(axis=1)
    expected = ((samples.a > 0.5) & (samples.index >= 3)) * 1 + (samples.b > 0.5)
    assert counts[is_plain].tolist() == expected[is_plain].tolist()
    assert broken.is_partial.sum() == 3


def test_gwr_goes_from_layers_to_maps_in_their_own_systems(samples, catchments, tmp_path):
    out = tmp_path / "out"
    settings = {"target": "up", "terms": ["a", "b"], "id": "site", "shuffles": 19}
    result = fitsieve.gwr(samples, predict=catchments.to_crs(4326), out=out, **settings)
    drawn = {path.stem for path in (out / "figures").glob("*.png")}
    assert {"map_predictions", "map_residuals", "gwr_coefficients", "gwr_bandwidth"} <= drawn
    assert "Validated RMSE, by" in (out / "report.html").read_text(encoding="utf-8")
    assert json.loads((out / "result.json").read_text())["gwr"]["terms"] == ["a", "b"]

    local = geopandas.read_file(out / "maps.gpkg", layer="local_coefficients")
    assert local.crs == samples.crs
    assert local.site.tolist() == samples.site.tolist()
    assert local.geom_equals(samples.geometry).all()
    assert_allclose(local.estimate_a, result.outcome.details.surface.coefficients[:, 1])
    predicted = geopandas.read_file(out / "maps.gpkg", layer="predictions")
    assert predicted.crs == "EPSG:4326"
    assert predicted.geom_equals_exact(catchments.to_crs(4326), 1e-9).all()
    assert_allclose(predicted.prediction[:3], [3, 7, 7], atol=0.2)


def test_gwr_without_terms_repeats_the_search_in_each_fold(samples):
    noise = samples.assign(up=np.random.default_rng(1).normal(size=40))
    settings = {
        "candidates": ["a", "b", "side"],
        "max_terms": 1,
        "checks": "none",
        "shuffles": 19,
        "rank": "adj-r2",
    }
    result = fitsieve.gwr(noise, target="up", **settings)
    assert result.model.terms == fitsieve.search(noise, target="up", **settings).model.terms
    assert len({fit.model.terms for fit in result.validation.held_out.fits}) > 1


def test_rows_without_places_get_no_maps(samples, tmp_path):
    result = fitsieve.search(pd.DataFrame(samples.drop(columns="geometry")), target="up", **QUICK)
    maps.write_files(result, tmp_path)
    assert maps.sections(result) == list(tmp_path.iterdir()) == []


def test_holes_stay_open_and_nested_polygons_stay_visible():
    ring = shapely.Polygon(shapely.box(0, 0, 9, 9).exterior, [shapely.box(4, 4, 6, 6).exterior])
    shapes = np.array([shapely.box(1, 1, 2, 2), shapely.MultiPolygon([ring])])
    layer = Layer.of(simulate(2, coords=np.array([[1.5, 1.5], [8, 8]]), geometry=shapes))
    figure, axes = plotting.single()
    Frame.around(layer).fit(axes)
    layer.draw(axes, np.array([[1.0, 0, 0, 1], [0, 0, 1, 1]]))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    x, y = axes.transData.transform([[1.5, 1.5], [5, 5], [8, 8]]).astype(int).T
    seen = np.asarray(canvas.buffer_rgba())[-y, x, :3]
    assert seen.tolist() == [[255, 0, 0], [255, 255, 255], [0, 0, 255]]


def test_the_date_line_does_not_split_a_map():
    coords = np.array([[178.0, -17], [-179, -16], [179, -18]])
    layer = Layer.of(simulate(3, coords=coords, geographic=True))
    assert layer.extent.tolist() == [[178, -18], [181, -16]]


def test_repeats_are_averaged_and_rows_without_a_place_left_out():
    coords = np.array([[1.0, 1], [2, 2], [1, 1], [3, 3]])
    layer = Layer.of(replace(simulate(4), coords=np.where(coords == 3, np.nan, coords)))
    assert layer.mean(np.array([1.0, 5, 3, 99])).tolist() == [2, 5]


def test_names_that_a_geopackage_reserves_lose_no_column(tmp_path):
    rows = replace(simulate(3), id_name="FID", geographic=True)
    rows.coords[1] = np.nan
    table = pd.DataFrame([[1.0, 2, 3]] * 3, columns=["t_a", "t_A", "geom"])
    write_layers({"layer": (rows, table)}, tmp_path / "maps.gpkg")
    layer = geopandas.read_file(tmp_path / "maps.gpkg")
    assert layer.columns.tolist() == ["FID_", "t_a", "t_A_", "geom_", "geometry"]
    assert layer.geometry.isna().tolist() == [False, True, False]
    assert layer.crs == "EPSG:4326"


def test_predict_writes_a_layer_and_never_over_its_input(results, catchments, tmp_path):
    def predict(rows, out, *flags):
        words = ["predict", tmp_path / "model.json", tmp_path / rows, "--out", tmp_path / out]
        return CliRunner().invoke(program, [*map(str, words), *flags])

    results[0].saved.write(tmp_path / "model.json")
    catchments.to_crs(3763).to_file(tmp_path / "predictions.gpkg")
    catchments.drop(columns="geometry").to_csv(tmp_path / "plain.csv", index=False)
    for out, written in ("new", "new/predictions.gpkg"), ("alone.gpkg", "alone.gpkg"):
        assert predict("predictions.gpkg", out).exit_code == 0
        layer = geopandas.read_file(tmp_path / written)
        assert layer.crs == 3763
        assert list(layer["site"]) == list("VWXYZ")
        assert layer.geom_equals_exact(catchments.to_crs(3763), 1e-6).all()
        assert_allclose(layer["prediction"], results[0].predictions["prediction"])
    assert "is an input" in predict("predictions.gpkg", ".", "--overwrite").output
    assert "A GeoPackage needs" in predict("plain.csv", "none.gpkg").output
    assert predict("plain.csv", "new", "--overwrite").exit_code == 0
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["predictions.csv"]


def test_predict_maps_a_plain_table_by_the_runs_coordinate_columns(samples, tmp_path):
    def predict(rows, out):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        words = ["predict", tmp_path, tmp_path / "rows.csv", "--out", tmp_path / out]
        return CliRunner().invoke(program, list(map(str, words)))

    degrees = samples.to_crs(4326).geometry
    table = pd.DataFrame(samples.drop(columns="geometry")).assign(lon=degrees.x, lat=degrees.y)
    result = fitsieve.search(table, target="up", coords="lon,lat", **QUICK)
    result.saved.write(tmp_path / "model.json")
    assert predict(table, "placed").exit_code == 0
    layer = geopandas.read_file(tmp_path / "placed/predictions.gpkg")
    assert_allclose(layer.get_coordinates(), table[["lon", "lat"]])
    for name, rows in ("none", table.drop(columns=["lon", "lat"])), ("bad", table.assign(lat="?")):
        assert "Predicted 40 of 40" in predict(rows, name).output


def test_samples_in_degrees_show_on_projected_catchments(samples, catchments):
    degrees = samples.to_crs(4326).geometry
    table = pd.DataFrame(samples.drop(columns="geometry")).assign(lon=degrees.x, lat=degrees.y)
    result = fitsieve.search(table, target="up", coords="lon,lat", predict=catchments, **QUICK)
    shown = Layer.of(result.new_rows).overlay(result.data)
    assert_allclose(shown.centres, samples.get_coordinates(), atol=0.01)
