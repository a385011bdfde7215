"""Image files of every kind, against Pillow and pydicom."""

import io
import struct
import zlib

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw, ImageOps
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels import apply_modality_lut, apply_voi_lut
from stores import ingest, refusal
from support import DATA, picture, run


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set/a").mkdir(parents=True)
    return tmp_path / "set/a"


def read(folder, *options):
    return ingest(folder.parents[1] / "store", folder.parent, *options)


def grey(seed, size=(48, 40)):
    return np.asarray(picture(0, seed, size))


def stretched(values):
    values = values.astype(float)
    return 255 * (values - values.min()) / np.ptp(values)


def assert_pixels(store, expected, tolerance=1):
    assert set(store.samples) == {f"a/{name}" for name in expected}
    for name, pixels in expected.items():
        assert np.abs(store.pixels(f"a/{name}") - np.asarray(pixels, float)).max() <= tolerance, name


def test_deep_images_are_stretched_over_their_own_range(folder):
    expected = {}
    for seed, (name, kind) in enumerate(
        [("x.png", "<u2"), ("y.tif", "<u2"), ("z.tif", ">u2"), ("f.tif", "f4")]
    ):
        values = (grey(seed).astype(int) * 13 + 300).astype(kind)
        Image.fromarray(values).save(folder / name)
        expected[name] = stretched(values)
    assert_pixels(read(folder), expected)


def spoilt(values):
    """By name, `values` with something far outside their range. It keeps to the first 40 columns."""
    random, marker = np.random.default_rng(0), Image.new("L", values.shape[::-1])
    ImageDraw.Draw(marker).text((2, 20), "AP", fill=255, font_size=24)
    ink = np.asarray(marker) / 255
    images = {name: values.copy() for name in ("hot", "dead", "sparks", "band", "dark", "grainy", "all")}
    images["hot"][5, 5] = 65535
    images["dead"][5, 5] = 0
    images["sparks"][random.integers(0, 200, 60), random.integers(0, 40, 60)] = random.integers(
        20000, 65535, 60
    )
    images["band"][:, :40] = values.max() + np.ptp(values) // 2
    images["dark"][:, :40] = 0
    images["grainy"][:, :40] = random.integers(30000, 30020, (200, 40))
    images["all"][:, :20], images["all"][:, 20:40], images["all"][5, 5] = 0, 40000, 65535
    return images | {"marker": np.where(ink > 0.5, 30000, values), "soft": values + ink * (65535 - values)}


def test_hot_pixels_markers_and_padding_do_not_flatten_a_deep_image(folder):
    values = grey(0, (200, 200)).astype(int) * 9 + 8000
    values[100, 100], values[101, 100] = values.min(), values.max()
    for name, image in spoilt(values).items():
        for kind in ("png", "tif", "dcm"):
            path = folder / f"x.{kind}"
            if kind == "dcm":
                dicom(image.astype("u2"), 16).save_as(path, enforce_file_format=True)
            else:
                Image.fromarray(image.astype("u2") if kind == "png" else image.astype("f4") / 7).save(path)
            error = np.abs(read(folder).pixels(f"a/x.{kind}") - stretched(values))[:, 40:]
            assert error.mean() < 3 if name == "soft" else error.max() < 0.51, (name, kind)
            path.unlink()


def test_deep_images_without_outliers_keep_their_whole_range(folder):
    random, (y, x) = np.random.default_rng(0), np.mgrid[0:200, 0:200]
    chest = grey(1, (200, 200)).astype(float)
    images = {
        "skewed.png": 65535 * (chest / 255) ** 3,
        "metal.png": 8 * chest + 1500 * np.exp(-((x - 60) ** 2 + (y - 90) ** 2) / 150),
        "fading.png": 8 * chest + np.minimum(random.exponential(900, chest.shape), 7000),
        "shuttered.png": 12 * chest * np.clip((x - 70) / 4, 0, 1),
        "air.png": np.where(x < 50, 4000, 12 * chest + 900),
        "drawing.png": np.select([x < 3, y < 100], [60000, 1000], 0),
    }
    for name, values in images.items():
        Image.fromarray(values.astype("u2")).save(folder / name)
    assert_pixels(
        read(folder), {name: stretched(values.astype("u2")) for name, values in images.items()}, 0.51
    )


def test_a_tiff_whose_zero_is_white_is_inverted_once(folder):
    expected = {}
    for name, values in {"8.tif": grey(1), "16.tif": grey(2).astype(np.uint16) * 9}.items():
        Image.fromarray(values).save(folder / name)
        tag = struct.pack("<HHI", 262, 3, 1)
        (folder / name).write_bytes((folder / name).read_bytes().replace(tag + b"\1", tag + b"\0"))
        expected[name] = 255 - (values if name == "8.tif" else stretched(values))
    assert_pixels(read(folder), expected)


def test_every_colour_mode_gives_pillows_grey(folder):
    files = {"png": "L LA RGB RGBA P 1", "tif": "L RGB RGBA P CMYK", "bmp": "L RGB P", "jpg": "L RGB CMYK"}
    files |= {"webp": "L RGB RGBA", "gif": "L P 1"}
    expected = {}
    for extension, modes in files.items():
        for mode in modes.split():
            name = f"{mode}.{extension}"
            colour = Image.fromarray(np.dstack([grey((len(expected), channel)) for channel in range(3)]))
            colour.convert(mode).save(folder / name, **({"quality": 95} if extension == "jpg" else {}))
            expected[name] = Image.open(folder / name).convert("L")
    assert_pixels(read(folder), expected, tolerance=2)


def test_one_grey_picture_in_several_modes_is_one_sample(folder):
    for name in ("L.png", "RGB.png", "RGBA.png", "P.png", "CMYK.tif", "RGB.bmp"):
        Image.fromarray(grey(1)).convert(name.split(".")[0]).save(folder / name)
    assert_pixels(read(folder), {"CMYK.tif": grey(1)}, tolerance=0)


def test_files_are_read_by_content_and_upright(folder):
    expected = {}
    for turn in range(1, 9):
        for ending, kind in {"jpeg": "JPEG", "jpg": "PNG", "PNG": "TIFF", "bmp": "WEBP"}.items():
            name = f"{turn}.{ending}"
            exif = Image.Exif()
            exif[0x0112] = turn
            Image.fromarray(grey(len(expected))).save(folder / name, kind, exif=exif)
            with (folder / name).open("rb") as file:
                expected[name] = ImageOps.exif_transpose(Image.open(file)).convert("L")
    assert_pixels(read(folder), expected)


def test_every_form_of_webp_and_gif_is_read_and_shrunk(folder):
    forms = {"lossy.webp": {}, "exact.webp": {"lossless": True}, "tagged.webp": {"xmp": b"<x/>"}}
    forms |= {"plain.gif": {"interlace": False}, "woven.gif": {"interlace": True, "comment": "x" * 300}}
    expected = {}
    for seed, (name, options) in enumerate(forms.items()):
        Image.fromarray(grey(seed, (120, 300))).save(folder / name, **options)
        expected[name] = Image.open(folder / name).convert("L").reduce(3)
    assert_pixels(read(folder, "--max-side", 100), expected)


def test_large_images_keep_their_shape_and_are_averaged(folder):
    values = np.random.default_rng(0).integers(0, 256, (120, 300), np.uint8)
    Image.fromarray(values).save(folder / "x.png")
    assert_pixels(
        read(folder, "--max-side", 100), {"x.png": values.reshape(40, 3, 100, 3).mean((1, 3))}, 0.55
    )


@pytest.mark.parametrize("max_side", [30, 60, 120, 240])
def test_large_jpeg_files_shrink_upright(folder, max_side):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(grey(0, (320, 480))).save(folder / "x.jpg", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(folder / "x.jpg"))
    assert_pixels(read(folder, "--max-side", max_side), {"x.jpg": upright.reduce(480 // max_side)}, 2)


def dicom(values, bits=12, **attributes):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    data.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    data.set_pixel_data(values, attributes.pop("colours", "MONOCHROME2"), bits)
    for name, value in attributes.items():
        setattr(data, name, value)
    return data


def table(entries, first, bits):
    item = Dataset()
    item.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, bits])
    item.add_new("LUTData", "OW", entries.astype("<u2").tobytes())
    return [item]


def rendering(data):
    """pydicom's values, scaled from the range that its last step can give."""
    data.pixel_array_options(correct_unused_bits=True)
    values = apply_voi_lut(apply_modality_lut(data.pixel_array, data), data).astype(float)
    if "VOILUTSequence" in data:
        values *= 255 / (2 ** data.VOILUTSequence[0].LUTDescriptor[2] - 1)
    elif "WindowCenter" in data:
        with np.errstate(over="ignore"):
            black, white = apply_voi_lut(np.array([-1e9, 1e9]), data)
        values = 255 * (values - black) / (white - black)
    else:
        values = stretched(values)
    return 255 - values if data.PhotometricInterpretation == "MONOCHROME1" else values


def test_dicom_is_rendered_as_pydicom_does(folder):
    window = {"WindowCenter": [1500, 9], "WindowWidth": [1200, 9]}
    curve = np.linspace(0, 1, 2000) ** 0.6
    cases = [
        {},
        window,
        {**window, "VOILUTFunction": "SIGMOID"},
        {**window, "VOILUTFunction": "LINEAR_EXACT"},
        {**window, "RescaleSlope": 1.5, "RescaleIntercept": -700},
        {**window, "colours": "MONOCHROME1"},
        {"colours": "MONOCHROME1", "PresentationLUTShape": "INVERSE"},
        {**window, "VOILUTSequence": table(curve * 1023, 500, 10)},
        {"ModalityLUTSequence": table(curve * 65535, 500, 16)},
        {"signed": True, "ModalityLUTSequence": table(curve * 65535, -1200, 16)},
        {"signed": True, "WindowCenter": -200, "WindowWidth": 900},
    ]
    expected = {}
    for seed, attributes in enumerate(cases):
        values = grey(seed).astype(np.int16) * 15 - 1800
        data = dicom(
            values if attributes.pop("signed", False) else (values + 1800).astype("u2"), **attributes
        )
        data.save_as(folder / f"IM{seed}", enforce_file_format=True)
        expected[f"IM{seed}"] = rendering(data)
    assert_pixels(read(folder), expected)


def test_declared_padding_is_black_and_takes_no_greys(folder):
    """It lies too close to the image to be told without its tag."""
    expected = {}
    for seed, (colours, kind, fill, tags) in enumerate(
        [
            ("MONOCHROME2", "u2", 3000, [3000]),
            ("MONOCHROME1", "u2", 0, [0]),
            ("MONOCHROME2", "i2", -20, [-20]),
            ("MONOCHROME2", "i2", -20, [-5, -50]),
        ]
    ):
        values = (grey(seed).astype(int) * 10 + 300).astype(kind)
        shown = stretched(values[:, 10:])
        values[:, :10] = fill
        data = dicom(values, 16, colours=colours)
        for name, value in zip(["PixelPaddingValue", "PixelPaddingRangeLimit"], tags, strict=False):
            data.add_new(name, "US" if kind == "u2" else "SS", value)
        data.save_as(folder / f"IM{seed}", enforce_file_format=True)
        expected[f"IM{seed}"] = np.pad(255 - shown if colours == "MONOCHROME1" else shown, ((0, 0), (10, 0)))
    assert_pixels(read(folder), expected)


def test_a_window_that_misses_the_pixels_is_set_aside_and_named(folder):
    expected = {}
    for seed, (centre, width) in enumerate([(100, 200), (60000, 900), (500000, 1000000)]):
        values = grey(seed).astype("u2") * 9 + 700
        dicom(values, WindowCenter=centre, WindowWidth=width).save_as(
            folder / f"IM{seed}", enforce_file_format=True
        )
        expected[f"IM{seed}"] = stretched(values)
    store = read(folder)
    assert_pixels(store, expected)
    assert "window of 3 images" in store.output
    assert "a/IM0" in store.output


def test_blank_images_are_named_and_left_out(folder):
    marked = np.full((100, 100), 9, np.uint8)
    marked[3:9, 3:9] = 255
    blanks = {"black.png": 0 * marked, "marked.jpg": marked, "deep.png": np.full((30, 30), 777, "u2")}
    for name, values in {**blanks, "faint.png": grey(0) // 12}.items():
        Image.fromarray(values).save(folder / name, quality=100)
    store = read(folder)
    assert list(store.samples) == ["a/faint.png"]
    assert store.left_out() == {"blank": sorted(f"a/{name}" for name in blanks)}
    assert all(name in store.output for name in blanks)


def test_colour_dicom_becomes_grey(folder):
    colour = np.dstack([grey(seed) for seed in range(3)])
    dicom(colour, 8, colours="RGB").save_as(folder / "x.dcm", enforce_file_format=True)
    assert_pixels(read(folder), {"x.dcm": stretched(np.asarray(Image.fromarray(colour).convert("L")))}, 2)


def encapsulated(values, bits, syntax, kind, **options):
    data, stream = dicom(values, bits), io.BytesIO()
    Image.fromarray(values).save(stream, kind, **options)
    data.PixelData = pydicom.encaps.encapsulate([stream.getvalue()], fragments_per_frame=2)
    data["PixelData"].VR = "OB"
    data.file_meta.TransferSyntaxUID = syntax
    return data


def test_dicom_is_read_in_every_transfer_syntax(folder, tmp_path):
    tools = [
        "dcmconv +ti",
        "dcmconv +tb",
        "dcmconv +td",
        "dcmconv +ti -F",
        "dcmcrle",
        "dcmcjpeg +e1",
        "dcmcjpls",
    ]
    expected = {}
    for seed, tool in enumerate(tools):
        data = dicom(grey(seed).astype(np.uint16) * 15, WindowCenter=1500, WindowWidth=2500)
        data.save_as(tmp_path / "plain.dcm", enforce_file_format=True)
        run(*tool.split(), tmp_path / "plain.dcm", folder / tool)
        expected[tool] = rendering(data)
    wrapped = {
        "jpeg": encapsulated(grey(20), 8, pydicom.uid.JPEGBaseline8Bit, "JPEG"),
        "j2k": encapsulated(
            grey(21).astype("u2") * 99, 16, pydicom.uid.JPEG2000Lossless, "JPEG2000", no_jp2=True
        ),
        "jp2": encapsulated(grey(22), 8, pydicom.uid.JPEG2000, "JPEG2000", irreversible=True),
    }
    for name, data in wrapped.items():
        data.save_as(folder / name, enforce_file_format=True)
        expected[name] = rendering(data)
    assert_pixels(read(folder), expected)


@pytest.mark.parametrize("stated", [8, 12, 15])
def test_a_jpeg_2000_stream_may_be_deeper_than_its_header_says(folder, stated):
    values = grey(0).astype("u2") * 250
    data = encapsulated(values, 16, pydicom.uid.JPEG2000Lossless, "JPEG2000", no_jp2=True)
    data.BitsStored, data.HighBit = stated, stated - 1
    data.save_as(folder / "x.dcm", enforce_file_format=True)
    assert_pixels(read(folder), {"x.dcm": stretched(values)})


def test_dicom_gives_patient_and_view_and_nothing_that_identifies(folder):
    for seed, (patient, view) in enumerate([("MRN-77123", "PA"), ("MRN-77123", "AP"), ("MRN-88456", "PA")]):
        person = {"PatientID": patient, "PatientName": "Surname^Given", "PatientBirthDate": "19570304"}
        dicom(grey(seed), 8, ViewPosition=view, **person).save_as(
            folder / f"{seed}.dcm", enforce_file_format=True
        )
    store = read(folder)
    assert store.groups() == [{"a/0.dcm", "a/1.dcm"}]
    assert list(store.field("view").values()) == ["PA", "AP", "PA"]
    store.audit()
    stored = b"".join(path.read_bytes() for path in store.folder.iterdir())
    assert not any(secret in stored for secret in (b"MRN-", b"Surname", b"19570304"))
    assert set(read(folder, "--where", "view=pa").samples) == {"a/0.dcm", "a/2.dcm"}


def test_every_bad_file_is_named_and_skipped_only_on_request(folder, tmp_path):
    image = Image.fromarray(grey(0, (96, 96)))
    image.save(folder / "good.png")
    dicom(grey(1), 8).save_as(folder / "cut.dcm", enforce_file_format=True)
    for extension in ("png", "jpg", "tif", "bmp", "webp", "gif"):
        image.save(folder / f"cut.{extension}")
    for path in folder.glob("cut.*"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    causes = {path.name: "is truncated" for path in folder.glob("cut.*")}
    (folder / "empty.png").touch()
    (folder / "page.jpg").write_text("<html>")
    (folder / "gone.png").symlink_to("nowhere")
    image.save(folder / "stack.tif", save_all=True, append_images=[image])
    dicom(np.stack([grey(2), grey(3)]), 8).save_as(folder / "film.dcm", enforce_file_format=True)
    heading = b"IHDR" + struct.pack(">IIBBBBB", 40000, 40000, 8, 0, 0, 0, 0)
    (folder / "vast.png").write_bytes(
        b"\x89PNG\r\n\x1a\n\0\0\0\r" + heading + struct.pack(">I", zlib.crc32(heading))
    )
    for kind, start in ("webp", 26), ("gif", 6):
        image.save(folder / f"film.{kind}", save_all=True, append_images=[ImageOps.invert(image)])
        whole = io.BytesIO()
        image.save(whole, kind)
        whole.getbuffer()[start : start + 4] = struct.pack("<HH", 16000, 15000)
        (folder / f"vast.{kind}").write_bytes(whole.getvalue())
        causes |= {f"film.{kind}": "is an animation", f"vast.{kind}": "has 16000 x 15000 pixels"}
    causes |= {"empty.png": "is empty", "page.jpg": "is not a PNG", "gone.png": "cannot be read"}
    causes |= {
        "stack.tif": "has several pages",
        "film.dcm": "has 2 frames",
        "vast.png": "has 40000 x 40000 pixels",
    }

    message = refusal(tmp_path / "store", folder.parent)
    assert [name for name, cause in causes.items() if f"a/{name} {cause}" not in message] == []
    store = read(folder, "--skip-bad")
    assert list(store.samples) == ["a/good.png"]
    assert all(name in store.output for name in causes)


@pytest.mark.real_data
def test_real_dicom_files_match_pydicom(folder, tmp_path):
    samples = DATA / "formats/dicom"
    # pydicom needs plug-ins for these codecs. Two files have a lossless twin, and DCMTK unpacks the third.
    run("dcmdjpeg", samples / "RG3_JPLY", tmp_path / "unpacked")
    twins = {
        "RG3_JLSL": samples / "RG3_RLE",
        "RG3_JPLL": samples / "RG3_RLE",
        "RG3_JPLY": tmp_path / "unpacked",
    }
    for path in sorted(set(samples.iterdir()) - {samples / "emri_small.dcm"}):
        data = pydicom.dcmread(twins.get(path.name, path), force=True)
        if "TransferSyntaxUID" not in data.file_meta:
            data.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
        if path.name == "RG3_JPLY":
            # Lossy coding overshoots the stored bits, and masking them would turn white into black.
            data.PixelData = np.minimum(np.frombuffer(data.PixelData, "<u2"), 2**10 - 1).tobytes()
        (folder / "x").unlink(missing_ok=True)
        (folder / "x").symlink_to(path)
        assert np.abs(read(folder, "--max-side", 4096).pixels("a/x") - rendering(data)).max() <= 1, path.name
