import json
import random

import numpy as np
import pytest
from PIL import Image

import textuality
from detector.decoding.inputs import open_picture
from detector.features.front_ends import open_front_end
from detector.training.observation import BACKGROUND, TEXT, observe
from detector.training.teacher import Teacher
from detector.word_table import SHIPPED_MODEL
from tests.helpers import SAMPLES, TEXT_FREE, cli, iou, rows, sign, stems, write

WORDS = [
    "harbour",
    "MARKET",
    "Station",
    "garden",
    "BRIDGE",
    "closed",
    "Platform",
    "TICKETS",
    "museum",
]


def labelled(folder, count):
    rng, truth = random.Random(0), []
    folder.mkdir()
    for number in range(count):
        image = (
            Image.open(SAMPLES / f"{rng.choice(sorted(TEXT_FREE))}.jpg")
            .rotate(rng.randrange(360))
            .resize((400, 300))
        )
        regions = []
        if number % 2:
            image.paste("white", (0, 60, 400, 240))
            regions = [
                {
                    "polygon": write(
                        image, " ".join(rng.sample(WORDS, 2)), (20, y), rng.randint(26, 36)
                    ).tolist()
                }
                for y in (70, 130, 190)
            ]
        image.save(folder / f"{number}.jpg")
        truth.append(json.dumps({"image": f"{number}.jpg", "regions": regions}))
    (folder / "truth.jsonl").write_text("\ufeff" + "\r\n".join(truth), "utf-8")
    return folder


@pytest.mark.parametrize(
    ("features", "count", "by_truth"), [("learned", 20, False), ("hessian-sift", 80, True)]
)
def test_a_trained_model_ranks_and_detects(tmp_path, features, count, by_truth):
    photos = labelled(tmp_path / "photos", count)
    model = tmp_path / "model"
    place = ("--index", tmp_path / "index")
    cli(
        "train",
        "words",
        photos,
        "--output",
        model,
        "--features",
        features,
        *["--truth", photos / "truth.jsonl"] * by_truth,
    )
    image = Image.new("RGB", (400, 300), "white")
    true = write(image, "Station MARKET", (40, 120), 34)
    image.save(tmp_path / "new.jpg")
    cli(
        "index",
        SAMPLES / "cat.jpg",
        SAMPLES / "grass.jpg",
        tmp_path / "new.jpg",
        "--model",
        model,
        *place,
    )
    assert stems(rows("search", *place, "--textuality", 0.5)) == ["new"]
    assert rows("status", *place)[0]["features"] == features
    assert (
        max(
            iou(line.polygon, true)
            for line in textuality.detect(image, method="words", model=model).lines
        )
        > 0.5
    )


def test_too_little_text_is_refused_and_writes_nothing(tmp_path):
    assert (
        "Too little text"
        in cli(
            "train", "words", SAMPLES / "cat.jpg", "--output", tmp_path / "model", check=False
        ).stderr
    )
    assert not (tmp_path / "model").exists()


def test_what_the_teacher_cannot_read_is_never_a_negative():
    teacher, front_end = Teacher(), open_front_end("learned", SHIPPED_MODEL)
    with open_picture(SAMPLES / "arabic-sign.jpg") as picture:
        unread = observe(front_end, picture, teacher.label_picture(picture))
        unlabelled = observe(front_end, picture, [])
    assert np.mean(unread.marks == BACKGROUND) < 0.2 < np.mean(unlabelled.marks == BACKGROUND)
    with open_picture(sign()) as picture:
        assert (
            np.mean(observe(front_end, picture, teacher.label_picture(picture)).marks == TEXT) > 0.6
        )
