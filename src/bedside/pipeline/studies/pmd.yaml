# Sleep postures on PhysioNet's pressure maps (Pouyan et al. 2017, ODC-By 1.0): 13 people in 17 postures.
# The data is pmd.zip or pmd/ in BEDSIDE_DATA, or else is downloaded from PhysioNet.
# For one experiment alone, run for instance `dvc repro evaluate@open-reference`.
version: 3

sources:
  # The frames of a recording are near copies, so every fifth is plenty.
  pmd: {data: pmd, kind: frames, public: true, frame_step: 5}

datasets:
  # Each person is tested by a model that trained on eleven others and was validated on the twelfth.
  one-left-out:
    sources: [pmd]
    split: {folds: per-subject, val: 0.07}
  # The same with two people to validate on, since an open set takes its threshold from them.
  one-left-out-open:
    sources: [pmd]
    split: {folds: per-subject, val: 0.15}
  # Cheaper, for the comparisons: eight people to train on, and two to validate on.
  four-folds:
    sources: [pmd]
    split: {folds: 4, val: 0.2}
  # Frames of one recording on both sides. It measures memory, and is here to show by how much.
  random-frames:
    sources: [pmd]
    split: {protocol: leaky}

experiments:
  postures:
    dataset: one-left-out
    model: posture-cnn
    # It stays on this mat. Imitating others distorts the load that shows the bed's angle, and every frame gets a class.
    options: {mat_effects: 0, max_doubt: 0}
    evaluate: &sides
      merge:
        supine-left-right:
          supine:
            [supine, supine-star, supine-hands-crossed, supine-knees-up, supine-right-knee-up, supine-left-knee-up,
             supine-raised-30, supine-raised-45, supine-raised-60]
          left: [left, left-roll-30, left-roll-60, left-fetal]
          right: [right, right-roll-30, right-roll-60, right-fetal]
  postures-plain:
    dataset: one-left-out
    model: posture-cnn
    options: &plain # The paper's network and loss, with none of our additions.
      {widths: [16, 32, 64, 128], scaling: peak, pooling: global, dropout: 0.5, label_smoothing: 0, mirror: false,
       jitter: 0, mat_effects: 0, cutout: 0, max_doubt: 0}
    train: {epochs: 5}
    evaluate: *sides
  postures-plain-leaky:
    dataset: random-frames
    model: posture-cnn
    options: *plain
    train: {epochs: 5}

  # Postures 8, 10, 13, 14 and 17 are never seen before the test.
  open-reference:
    dataset: one-left-out-open
    model: posture-cnn
    train: &budget {epochs: 10}  # Longer training does not help it to notice an unknown posture.
    open_set: &reference
      unknown: [supine-star, supine-knees-up, right-fetal, left-fetal, supine-raised-60]
  open-reference-plain:
    dataset: four-folds
    model: posture-cnn
    options: *plain
    train: {epochs: 5}
    open_set: {<<: *reference, scorer: council}
  open-reference-leaky:
    dataset: random-frames
    model: posture-cnn
    train: *budget
    open_set: *reference

  # Unknowns unlike any known posture: lying on the side without a wedge.
  open-sides:
    dataset: four-folds
    model: posture-cnn
    train: *budget
    open_set: &on-the-side
      unknown: [right, left, right-fetal, left-fetal]
  open-sides-leaky:
    dataset: random-frames
    model: posture-cnn
    train: *budget
    open_set: *on-the-side

  # Unknowns that lie between known postures.
  open-between:
    dataset: four-folds
    model: posture-cnn
    train: *budget
    open_set: &between
      unknown: [right-roll-30, left-roll-30, supine-hands-crossed, supine-raised-30]
  open-between-leaky:
    dataset: random-frames
    model: posture-cnn
    train: *budget
    open_set: *between
