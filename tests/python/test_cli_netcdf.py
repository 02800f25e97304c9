"""NetCDF files, and the decoding that they share with HDF5 and Zarr, against xarray."""

import itertools
import os
import subprocess
import sys
import warnings
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import scipy.io
import xarray

import ndfold as nf
from harness import files
from harness.compare import assert_same_bits
from harness.figures import assert_reads, figures_of

pytestmark = pytest.mark.usefixtures("run", "small_blocks")

CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
HEAT = np.random.default_rng(0).normal(280, 10, (5, 3, 7))
HEAT[1, 2, :3] = np.nan
PACKED = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -32768}


def climate():
    return xarray.Dataset(
        {
            "heat": (("time", "lat", "lon"), HEAT),
            "rain": (("time", "lat"), HEAT[..., 0].astype("f4")),
            "land": (("lat", "lon"), HEAT[0] > 280),
            "height": 2.5,
            "station": ("lat", ["a", "bc", "d"]),
        },
        {"time": np.arange("2001-01", "2001-06", dtype="M8[M]").astype("M8[s]"), "lat": [1, 2, 4]},
    )


def arrays_of(path, opener=xarray.open_dataset, **options):
    with (
        warnings.catch_warnings(action="ignore"),
        opener(path, decode_times=False, **options) as data,
    ):
        return {k: x.values for k, x in data.variables.items() if x.dtype.kind in "biuf"}


@pytest.mark.parametrize(
    ("engine", "form"),
    [
        *(("netcdf4", form) for form in ("NETCDF4", "NETCDF4_CLASSIC", "NETCDF3_CLASSIC")),
        ("scipy", "NETCDF3_64BIT"),
    ],
)
def test_files_of_xarray(run, run_json, engine, form):
    squeezed = {"zlib": True, "chunksizes": (2, 2, 3)} if "4" in form[:7] else {}
    encoding = {"heat": PACKED | squeezed, "rain": {"_FillValue": -9999.0}}
    # SciPy would write the scalar over the records.
    unlimited = [] if engine == "scipy" else ["time"]
    climate().to_netcdf("x.nc", "w", form, None, engine, encoding, unlimited_dims=unlimited)
    wanted = arrays_of("x.nc")
    assert_reads("x.nc", wanted)
    stored = arrays_of("x.nc", mask_and_scale=False) | {"land": wanted["land"].astype("i1")}
    assert_reads("x.nc", stored, "--no-decode")

    (file,) = run_json("stats", "x.nc")[1]["files"]
    assert file["total"] == figures_of(*(x.astype("f8") for x in wanted.values()))
    (station,) = [x for x in file["tensors"] if x["name"] == "station"]
    assert (station["dtype"], station["holds_numbers"], station["mean"]) == ("text", False, None)
    assert "7 tensors, 1 with no numbers" in run("stats", "x.nc")[1]

    for names, axes in ((["time"], 0), (["lon", "0"], (0, 2))):
        assert run("reduce", "nanmean", "x.nc", "--name=heat", "--axis", *names, "-o", "m")[0] == 0
        assert_same_bits(np.load("m"), nf.nanmean(wanted["heat"], axis=axes))


def f4(x):
    return np.float32(x)


SCALES = [
    {},
    {"scale_factor": 0.1},
    {"scale_factor": f4(0.1)},
    {"add_offset": f4(0.3)},
    {"scale_factor": f4(0.1), "add_offset": f4(0.3)},
    {"scale_factor": f4(0.1), "add_offset": 0.3},
    {"scale_factor": 0.1, "add_offset": 0.3},
    {"scale_factor": np.int16(3), "add_offset": np.int16(7)},
]


def fills_for(dtype):
    number = np.dtype(dtype).type
    common = [
        {},
        {"_FillValue": number(7)},
        {"_FillValue": number(7), "missing_value": number([100, 9])},
        {"missing_value": 100.0},
        {"missing_value": np.nan},
    ]
    if dtype[0] == "f":
        return [*common, {"_FillValue": number(np.nan)}]
    sign = "true" if dtype[0] == "i" else "false"
    return [*common, {"_Unsigned": sign}, {"_Unsigned": sign, "_FillValue": ~number(1)}]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "u4", "i8", "f4", "f8"])
def test_decoded_bits_are_those_of_xarray(run_json, dtype):
    stored = np.array([7, 100, 9, -2, -77, 0, 123, 55]).astype(dtype)
    with netCDF4.Dataset("x.nc", "w") as file:
        file.createDimension("x", stored.size)
        for number, (scale, fill) in enumerate(itertools.product(SCALES, fills_for(dtype))):
            attributes = scale | fill
            own = attributes.pop("_FillValue", None)
            variable = file.createVariable(f"v{number}", dtype, "x", fill_value=own)
            variable[:] = stored
            variable.setncatts(attributes)
    code, document, _ = run_json(
        "diff", files.save_npz("wanted", arrays_of("x.nc")), "x.nc", "--bits"
    )
    assert (code, [x for x in document["tensors"] if x["status"] != "equal"]) == (0, [])


@pytest.mark.parametrize(
    ("stored", "attributes", "wanted"),
    [
        (f4([1.5, 2.25]), {"scale_factor": np.int32(2)}, np.array([3, 4.5])),
        (np.int8([100, 1]), {"scale_factor": np.int8(2)}, np.array([200.0, 2])),
        (np.int8([-1, -2]), {"_Unsigned": "true", "missing_value": -1}, f4([np.nan, 254])),
        (
            np.int32([2**31 - 1, 4]),
            {"scale_factor": f4(0.5), "missing_value": np.int32(2**31 - 1)},
            f4([np.nan, 2]),
        ),
    ],
)
def test_where_xarray_would_cut_wrap_or_miss_a_value(stored, attributes, wanted):
    with netCDF4.Dataset(files.save_netcdf("x", {"v": stored}), "a") as file:
        file["v"].setncatts(attributes)
    assert_reads("x.nc", {"v": wanted})


@pytest.mark.parametrize("attribute", [{"missing_value": "-9"}, {"scale_factor": [1.0, 2.0]}])
def test_an_attribute_that_cannot_be_applied_is_refused(means, attribute):
    with netCDF4.Dataset(files.save_netcdf("x", {"v": f4([1]), "w": f4([2])}), "a") as file:
        file["v"].setncatts(attribute)
    code, found, err = means("x.nc")
    assert (code, found) == (2, {"v": None, "w": 2})
    assert f"tensor 'v': its {next(iter(attribute))}" in err
    assert means("x.nc", "--no-decode") == (0, {"v": 1, "w": 2}, "")


def test_a_valid_range_is_noted(means):
    with netCDF4.Dataset(files.save_netcdf("x", {"v": f4([1, 9])}), "a") as file:
        file["v"].valid_max = 5
    code, found, err = means("x.nc")
    assert (code, found, "outside the valid range count, in v" in err) == (0, {"v": 5}, True)


@pytest.mark.filterwarnings("ignore:.*(onsolidated|specification)")
@pytest.mark.parametrize("version", [2, 3])
def test_zarr_is_decoded_on_request(run, version):
    data = climate().drop_vars("station").assign(wind=lambda x: x.rain * 2)
    encoding = {"heat": PACKED, "rain": {"_FillValue": -9999.0}, "wind": {"scale_factor": 0.1}}
    data.to_zarr("x.zarr", zarr_format=version, encoding=encoding)
    wanted = arrays_of("x.zarr", xarray.open_zarr, chunks=None)
    assert "as stored" not in assert_reads("x.zarr", wanted, "--decode")
    assert "--decode applies scale_factor and add_offset" in run("stats", "x.zarr")[2]
    assert run("stats", "x.zarr", "--name=heat", "--no-decode")[2] == ""
    run("reduce", "nanmax", "x.zarr", "--name=heat", "--decode", "--axis", "lat", "-o", "m")
    assert_same_bits(np.load("m"), np.nanmax(wanted["heat"], axis=1))


def test_groups_byte_orders_codecs_and_odd_variables():
    x, wanted = np.nan_to_num(HEAT[0]), {}
    with netCDF4.Dataset("x.nc", "w") as file:
        for name, length in (("t", None), ("y", 3), ("x", 7), ("never", None)):
            file.createDimension(name, length)
        kind = file.createEnumType("u1", "kind", {"sea": 0, "land": 4})
        file.createVariable("enum", kind, "y")[:] = [0, 4, 4]
        file.createVariable("empty", "f4", ("never", "x"))
        file.createVariable("y", "f4", ("x",))[:] = x[0]
        file.createVariable("long", "f4", ("t", "x"))[:] = x
        file.createVariable("short", "f4", ("t", "x"), fill_value=-1)[0] = x[0]
        file.createVariable("absent", "i2", fill_value=3).scale_factor = 0.5
        file.createVariable("unwritten", "f4", "x")
        file.createVariable("a/b/big", ">f8", ("y", "x"), endian="big")[:] = x
        file.createVariable("a/b/scalar", ">i4", endian="big")[...] = 258
        codecs = ["zlib"] + ["zstd"] * bool(file.has_zstd_filter())
        for codec in codecs:
            file.createVariable(f"a/{codec}", "f8", ("y", "x"), codec, chunksizes=(2, 2))[:] = x
    for group in ("", "a/", "a/b/"):
        wanted |= {group + name: x for name, x in arrays_of("x.nc", group=group or None).items()}
    assert (len(wanted), wanted["a/b/scalar"]) == (9 + len(codecs), 258)
    assert_reads("x.nc", wanted)
    assert_reads(Path("x.nc").rename("x.h5"), wanted)


@pytest.mark.parametrize("fill", [-1, None, False])
def test_a_variable_that_is_shorter_than_its_unlimited_dimensions(fill):
    """netCDF-C is asked for one value at a time, since it would put several out of place."""
    x = np.arange(12, dtype="f4").reshape(3, 2, 2)
    with netCDF4.Dataset("x.nc", "w") as file:
        for name, length in (("x", 3), ("t", None), ("u", None)):
            file.createDimension(name, length)
        file.createVariable("t", "i2", "t", fill_value=fill)[0] = 5
        file.createVariable("short", "f4", ("x", "t", "u"), fill_value=fill)[:] = x
        file.createVariable("g/long", "f4", ("u", "t"))[:] = np.ones((5, 4))
    with netCDF4.Dataset("x.nc") as file:
        file.set_auto_mask(False)
        wanted = {name: np.empty(file[name].shape, file[name].dtype) for name in ("t", "short")}
        for name, values in wanted.items():
            values.flat = [file[name][place] for place in np.ndindex(values.shape)]
    assert_same_bits(wanted["short"][:, :2, :2].copy(), x)
    assert_reads("x.nc", wanted | {"g/long": np.ones((5, 4), "f4")}, "--no-decode")


def test_dimensions_and_attributes_as_netcdf_4_keeps_them(run):
    with netCDF4.Dataset("x.nc", "w") as file:
        for name, length in (("y", 2), ("t", None), ("x", 3)):
            file.createDimension(name, length)
        file.createVariable("x", "i1", ("x", "y"))[:] = -np.arange(6).reshape(3, 2)
        file.createVariable("y", "f4", ("t", "x"))[:] = np.ones((4, 3))
        file["x"].setncattr_string("_Unsigned", "true")
        wanted = {name: (np.asarray(x[:]), x.dimensions) for name, x in file.variables.items()}
    for name, (values, dimensions) in wanted.items():
        for axis, word in enumerate(dimensions):
            assert run("reduce", "max", "x.nc", "--name", name, "--axis", word, "-o", "m")[0] == 0
            assert_same_bits(np.load("m"), values.max(axis))


def test_the_codecs_of_netcdf_need_no_setting():
    """In a process of its own, since netCDF4 sets the variable as it is imported."""
    with netCDF4.Dataset(files.save_netcdf("x", {"v": f4([3])}), "a") as file:
        if not file.has_zstd_filter():
            pytest.skip("this build of netCDF4 lacks Zstandard")
        file.createDimension("x", 999)
        file.createVariable("w", "f4", "x", "zstd")[:] = 2
    environment = {name: x for name, x in os.environ.items() if name != "HDF5_PLUGIN_PATH"}
    command = [sys.executable, "-m", "ndfold", "reduce", "sum", "x.nc", "--name=w", "-o", "m"]
    subprocess.run(command, env=environment, check=True)
    assert np.load("m") == 1998


def test_files_of_scipy():
    with scipy.io.netcdf_file("x.nc", "w") as file:
        file.createDimension("t", None)
        file.createDimension("x", 3)
        variable = file.createVariable("v", "h", ("t", "x"))
        variable[:] = np.arange(15).reshape(5, 3)
        variable.scale_factor, variable.missing_value = 0.3, np.int16(4)
    assert_reads("x.nc", arrays_of("x.nc", engine="scipy"))


def test_a_dtype_that_netcdf_does_not_know():
    arrays = {"half": np.float16([1, 2]), "single": f4([3])}
    assert_reads(Path(files.save_hdf5("x", arrays)).rename("x.nc"), arrays)


@pytest.mark.parametrize(
    ("name", "axis", "cause"),
    [
        ("heat", "tmie", "no dimension 'tmie': its dimensions are time, lat, lon"),
        ("height", "time", "its axes have only numbers"),
        ("square", "lat", "several dimensions 'lat'"),
        ("station", "lat", "holds no numbers"),
    ],
)
def test_a_reduction_that_cannot_be_done(run, name, axis, cause):
    climate().to_netcdf("x.nc")
    with netCDF4.Dataset("x.nc", "a") as file:
        file.createVariable("square", "f4", ("lat", "lat"))
    code, _, err = run("reduce", "sum", "x.nc", "--name", name, "--axis", axis, "-o", "m")
    assert (code, err.count("\n"), cause in err) == (2, 1, True)


@pytest.mark.parametrize("form", CLASSIC)
@pytest.mark.parametrize("in_records", [0, 1, 2])
def test_every_cut_of_a_classic_file_is_found(means, form, in_records):
    with netCDF4.Dataset("x.nc", "w", format=form) as file:
        file.title = "odd"
        file.createDimension("t", None)
        file.createDimension("x", 3)
        file.createVariable("fixed", "i2", "x")[:] = 0x0101
        for name in "ab"[:in_records]:
            file.createVariable(name, "i1", ("t", "x"))[:] = np.full((3, 3), 5)
    data = Path("x.nc").read_bytes()
    needed = data.rindex(b"\5" if in_records else b"\1\1") + (1 if in_records else 2)
    for length in (*range(1, needed - 3, 13), needed - 1, needed, len(data)):
        Path("x.nc").write_bytes(data[:length])
        code, found, err = means("x.nc")
        assert (code, err.count("\n")) == ((2, 1) if length < needed else (0, 0)), length
        assert set(found.values()) <= {None, 0x0101, 5}
        assert length >= needed or length < 3 or "truncated" in err


@pytest.mark.parametrize("name", ["http://x.nc", "file:/x#mode=zarr.nc", "[a]b?c.nc", "\udce9.nc"])
def test_a_path_is_never_more_than_a_path(means, monkeypatch, name):
    path, opened, dataset = Path(name), [], netCDF4.Dataset
    path.parent.mkdir(exist_ok=True)
    Path(files.save_netcdf("x", {"v": f4([4])})).rename(path)
    assert means(name) == (0, {"v": 4}, "")
    Path(files.save_netcdf("x", {"v": f4([3])}, CLASSIC[0])).rename(path)

    def spy(place, **options):
        assert os.path.isabs(place)  # noqa: PTH117
        assert "//" not in place
        opened.append(place)
        return dataset(place, **options)

    monkeypatch.setattr(netCDF4, "Dataset", spy)
    assert (means(name), len(opened)) == ((0, {"v": 3}, ""), 1)


def test_a_backslash_does_not_lead_to_another_file(means):
    Path("a").mkdir()
    files.save_netcdf("a/b", {"v": f4([1])})
    path = Path(files.save_netcdf("x", {"v": f4([2])})).rename("a\\b.nc")
    assert means(path) == (0, {"v": 2}, "")
    code, found, err = means(Path(files.save_netcdf("x", {"v": f4([2])}, CLASSIC[0])).rename(path))
    assert (code, found, "backslash" in err) == (2, {}, True)


def test_files_are_closed(run):
    paths = [files.save_netcdf(number, {"v": f4([number])}) for number in range(3)]
    assert run("stats", *paths)[0] == run("diff", paths[0], paths[0])[0] == 0
    for path in paths:
        h5py.File(path, "w").close()
