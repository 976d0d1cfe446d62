import io

import aiohttp
import pytest
from PIL import Image

from shared.core.errors import UserError
from shared.events.replies import ReplyReceived
from shared.events.whales import WhalePrompted
from shared.render.whale_card import whale_card
from shared.store.images import Images
from tests.builders import NOW, a_signal, admitted, received, recommended
from tests.desk.pictures import SCREENSHOT
from tests.support import stored


def prompted(**fields):
    signal = a_signal("XLF", id="w", alert_type="whale_hunter", **fields)
    return WhalePrompted(at=NOW, signal=signal, deadline=NOW.replace(year=2100))


@pytest.fixture
def history():
    whale = prompted(price=51.2, metadata={"premium": 2400000})
    return [received(whale.signal), whale]


def saved(kind, size=(24, 16), frames=1):
    file = io.BytesIO()
    first, *rest = (Image.linear_gradient("L").rotate(n * 90).resize(size) for n in range(frames))
    first.save(file, kind, **({"save_all": True, "append_images": rest} if rest else {}))
    return file.getvalue()


@pytest.mark.parametrize(
    ("kind", "frames"), [("png", 1), ("jpeg", 1), ("gif", 1), ("gif", 2), ("webp", 1), ("webp", 2)]
)
def test_an_image_is_stored_whole_and_refused_wherever_it_is_cut(tmp_path, kind, frames):
    data, images = saved(kind, frames=frames), Images(tmp_path)
    last = len(data) - (4 if kind == "png" else 0)  # The checksum of an empty chunk.

    for length in range(12, last):
        with pytest.raises(UserError, match="cut off or damaged"):
            images.save(data[:length])

    assert images.load(images.save(data)) == data


def test_a_corrupt_png_and_one_of_too_many_pixels_are_refused(tmp_path):
    huge = io.BytesIO()
    Image.new("1", (8000, 7000)).save(huge, "png")

    with pytest.raises(UserError, match="damaged"):
        Images(tmp_path).save(SCREENSHOT[:50] + b"oops" + SCREENSHOT[54:])
    with pytest.raises(UserError, match="50 million pixels"):
        Images(tmp_path).save(huge.getvalue())


async def test_a_cut_off_screenshot_leaves_the_prompt_open(visitor, form_key, shows, real_bus):
    form = aiohttp.FormData({"form_key": form_key})
    form.add_field("screenshot", SCREENSHOT[:-30], filename="flow.png")

    answer = await visitor.post("/signals/w/confirm", data=form)

    assert (answer.status, "cut off or damaged" in await answer.text()) == (422, True)
    assert await stored(real_bus, ReplyReceived) == []
    await shows("/", 'id="prompt-w"')


async def test_today_keeps_the_oldest_prompt_and_card_under_many_newer_ones(shows, real_bus):
    signals = [a_signal(id=f"s{n}") for n in range(52)]
    await real_bus.append(*(make(s) for s in signals for make in (received, admitted, recommended)))

    page = await shows("/", 'id="card-s51"')

    assert all(each in page for each in ('/signals/s0"', 'id="prompt-w"', "51.20", "$2,400,000"))


@pytest.mark.parametrize(
    ("metadata", "shown"),
    [
        ({"Total_Premium": "1,250,000"}, ["$1,250,000"]),
        ({"premium": "$2.4M"}, ["$2.4M"]),
        ({"premium": None}, []),
        ({"premium_rank": 3}, []),
    ],
)
def test_a_prompt_gives_the_premium_that_the_alert_sent(metadata, shown):
    lines = whale_card(prompted(metadata=metadata)).lines

    assert [line.text for line in lines if line.label == "Premium"] == shown
