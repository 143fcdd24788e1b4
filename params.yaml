# The demo: simulated people and no network. It shows that the machinery works, and says nothing about real patients.
# Sizes and budgets are cut down to take minutes on two cores. docs/params.md lists every key.
version: 3

sources:
  phantom-faces:
    phantom: {subjects: 40, samples_per_class: 1}
    public: true
  phantom-mats:
    kind: frames
    grid: [64, 32]
    phantom: {subjects: 16, samples_per_class: 1}
    public: true

datasets:
  faces:
    sources: [phantom-faces]
    split: {test: 0.3}
    anonymize: {size: 160}
    audit: {max_people: 20, photos_per_person: 2}
  postures:
    sources: [phantom-mats]
    split: {test: 0.3}

experiments:
  probe:
    dataset: faces
    model: probe
    evaluate: {ward_photos: 12}
    options: {encoder: none}
  yolo11n:
    dataset: faces
    model: yolo11n
    evaluate: {ward_photos: 12}
    options: {high_pass: 2}
    train: {image_size: 64, epochs: 4, batch_size: 16, optimizer: adamw, learning_rate: 0.003, class_weight: 4}
  safe-yolo:
    dataset: faces
    model: safe-yolo
    evaluate: {ward_photos: 12}
    options: {eucb: true, uib: true, caa: true, high_pass: 2}
    train: {image_size: 64, epochs: 4, batch_size: 16, optimizer: adamw, learning_rate: 0.003, class_weight: 4}
  sge-efficientnet:
    dataset: faces
    model: sge-efficientnet
    evaluate: {ward_photos: 12}
    options: {backbone: tiny, image_size: 48}
    train: {epochs: 5, batch_size: 32, optimizer: adamw, learning_rate: 0.004}
  eau-cnn:
    dataset: faces
    model: eau-cnn
    evaluate: {ward_photos: 12}
    options: {crop_scale: 0.12}
    train: {epochs: 3, batch_size: 32, optimizer: adamw, learning_rate: 0.0005}
  posture-cnn:
    dataset: postures
    model: posture-cnn
    train: {epochs: 8, batch_size: 32}
    open_set: {unknown: [sitting], validation_unknown: [supine-star]}
