# Supine, prone, left or right, on any mat: the model for `bedside timeline`. It learns from two public mats, each of
# which is taken from BEDSIDE_DATA or else downloaded:
# - pmd: experiment I of PhysioNet's pressure maps (Pouyan et al. 2017, ODC-By 1.0)
# - hlppdat: HLPPDat (Husak, Mihalik, Arm et al. 2025, CC BY-NC-SA 4.0)
#
# HLPPDAT IS FOR NON-COMMERCIAL USE ONLY. To leave it out, delete `hlppdat` from both lists of `sources` below. The model
# then has no class `prone`, and answers `unknown` more often on other mats.
version: 3

sources:
  # The frames of a recording are near copies, so every tenth is plenty.
  pmd: {data: pmd, kind: frames, public: true, frame_step: 10}
  hlppdat: {data: hlppdat, kind: frames, public: true}

datasets:
  turning:
    sources: [pmd, hlppdat]
    split: {val: 0.12, test: 0.15, seed: 17}  # subject 4, whose night the benchmark plays, is then tested
    labels:
      map:
        supine-star: supine
        supine-hands-crossed: supine
        supine-knees-up: supine
        supine-right-knee-up: supine
        supine-left-knee-up: supine
        supine-raised-30: supine
        supine-raised-45: supine
        supine-raised-60: supine
        left-roll-30: left
        left-roll-60: left
        left-fetal: left
        right-roll-30: right
        right-roll-60: right
        right-fetal: right

experiments:
  turning:
    dataset: turning
    model: posture-cnn
    # On another mat, people lie elsewhere and press differently.
    options: {jitter: 3, mat_effects: 0.8}
    train: {steps: 2000}
