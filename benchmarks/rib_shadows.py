"""Sparse labels on real rib shadows: rib_shadows.py RIB_SHADOWS WORK.

The data's own masks of the key frames stand in for an annotator. No other mask is used to train.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from trachea_ros.evaluation.scores import dice


def trachea(*arguments):
    subprocess.run([sys.executable, "-m", "trachea_ros.cli", *map(str, arguments)], check=True)


def masks(folder):
    return [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in folder.glob("*/masks/*.png")]


if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:])
    began = time.monotonic()
    for part in ("phantom", "human_train"):
        for clip in sorted((data / part).iterdir()):
            label = ["label", clip, "--out", work / part, "--split", "train"]
            trachea(*label)
            drawn = work / "drawn" / part / clip.name
            drawn.mkdir(parents=True)
            for key in (work / part / clip.name / "annotate").iterdir():
                if (clip / "masks" / key.name).exists():
                    shutil.copy(clip / "masks" / key.name, drawn)
            if any(drawn.iterdir()):
                trachea(*label, "--annotations", drawn)
    train = ["train", "--data", work / "phantom"]
    trachea(*train, "--data", work / "human_train", "--out", work / "both")
    print(f"Labelling and training took {(time.monotonic() - began) / 60:.1f} minutes.")
    trachea(*train, "--out", work / "phantom_only")
    for segmenter in ("unet", "sam2"):
        models = ["--model", work / "both", "--against", work / "phantom_only"]
        trachea("evaluate", data / "human_test", *models, "--segmenter", segmenter)
    mean = (np.mean([mask > 0 for mask in masks(data / "human_train")], 0) > 0.5).astype(np.uint8)
    print(f"The mean mask: Dice {np.mean([dice(mean, m) for m in masks(data / 'human_test')]):.3f}")
