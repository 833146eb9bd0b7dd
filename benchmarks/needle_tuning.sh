#!/usr/bin/env bash
# Fine-tune on half of the real sparse clips, and score the others: needle_tuning.sh CLIPS WORK
set -euo pipefail
split=train
for clip in "$1"/*/; do
  mrtrack label "$clip" --tips "$clip/tips.csv" --out "$2/needles" --split $split
  if [ $split = train ]; then split=test; else split=train; fi
done
mrtrack train --data "$2/needles" --steps 300 --out "$2/model"
mrtrack evaluate "$2/needles" --model "$2/model" --against shipped --pairs 40 --jitter 4
