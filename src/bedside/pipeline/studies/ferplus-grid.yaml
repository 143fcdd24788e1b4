# Every switch of SAFE-YOLO and SGE-EfficientNet on all of FER+, with three seeds: 36 trainings, and two more for the
# bases. It needs a GPU. The study ferplus-ablations is the part that two CPU cores can do.
# Put your own copy of the data in BEDSIDE_DATA as ferplus.zip. The pretrained weights come from Hugging Face.
version: 2

sources:
  ferplus:
    data: ferplus
    kind: face-crops
    public: true
    licence: votes MIT; pictures none stated, benchmark use only
    locate: {landmarks: false}

datasets:
  ferplus:
    sources: [ferplus]
    split: {protocol: official, val: 0.04}
    anonymize: {method: none, size: 48}
    audit: {max_people: 0, max_expression_photos: 0}
    augment: {factor: 1}
    filter: {enabled: false}

# The bases are the full models under a fourth seed. At 224 px the deepest maps are 7 wide, so attention has room.
experiments:
  safe-yolo:
    dataset: ferplus
    model: safe-yolo
    seed: 3
    train:
      image_size: 224
      epochs: 60
      batch_size: 128
      optimizer: adamw
      learning_rate: 0.003
      weight_decay: 0.05
      class_weight: 4
      jitter: 0.1
  sge-efficientnet:
    dataset: ferplus
    model: sge-efficientnet
    seed: 3
    options: {backbone: s, pretrained: timm/tf_efficientnetv2_s.in21k_ft_in1k, align: false, jitter: 0.08}
    train: {epochs: 20, batch_size: 64, optimizer: adamw, learning_rate: 0.0005, weight_decay: 0.05, balance: 0}

ablations:
  yolo:
    base: safe-yolo
    seeds: [0, 1, 2]
    variants:
      baseline: {options.eucb: false, options.uib: false, options.caa: false}
      eucb: {options.uib: false, options.caa: false}
      uib: {options.eucb: false, options.caa: false}
      caa: {options.eucb: false, options.uib: false}
      eucb-caa: {options.uib: false}
      uib-caa: {options.eucb: false}
      eucb-uib: {options.caa: false}
      full: {}
  sge:
    base: sge-efficientnet
    seeds: [0, 1, 2]
    variants:
      baseline: {options.idp: false, options.pdwres: false, options.sge: false}
      idp: {options.pdwres: false, options.sge: false}
      idp-pdwres: {options.sge: false}
      full: {}
