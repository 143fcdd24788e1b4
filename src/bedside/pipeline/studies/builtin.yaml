# Makes `builtin`, the expression model that ships with Bedside, from FER+ (Barsoum et al., 2016).
# Put your own copy in BEDSIDE_DATA as ferplus.zip. Training takes about 50 minutes on one CPU core with bf16.
version: 3

sources:
  ferplus:
    data: ferplus
    kind: face-crops
    public: true
    licence: votes MIT; pictures none stated
    split_votes: true  # also learn from the training faces on which the voters disagree
    locate: {landmarks: false}  # nothing is aligned or blurred

datasets:
  ferplus:
    sources: [ferplus]
    # The test set is the benchmark's own, and validation is carved from its training set.
    split: {protocol: official, val: 0.03}
    anonymize: {method: none, size: 48}
    audit: {max_people: 0, max_expression_photos: 0}  # the pictures are stored as published
    augment: {factor: 1}  # the model damages each batch instead
    filter: {enabled: false}

experiments:
  builtin:
    dataset: ferplus
    model: small-resnet
    train:
      balance: 0  # the test set is as unbalanced as the training set
      keep: last
