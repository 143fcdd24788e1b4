# What the blur costs in accuracy, beside what it hides: smiling or neutral, under no blur, three strengths and the probe.
# Face Research Lab London Set: DeBruine & Jones (2017), doi:10.6084/m9.figshare.5047666.v5, CC BY 4.0.
# The people on each side, and SAFE-YOLO's settings, are those of the study `london`.
version: 3

sources:
  london: {data: london, public: true, views: [front, three-quarter]}

datasets:
  untouched: &dataset
    sources: [london]
    split: {val: 0.15, test: 0.25}
    anonymize: {method: none, size: 320}
  blur-0.03: {<<: *dataset, anonymize: {strength: 0.03, size: 320}}
  blur-0.045: {<<: *dataset, anonymize: {strength: 0.045, size: 320}}
  blur-0.09: {<<: *dataset, anonymize: {strength: 0.09, size: 320}}

experiments:
  untouched: &safe-yolo
    dataset: untouched
    model: safe-yolo
    options: {face_window: 1.3, high_pass: 2.5}
    train:
      {image_size: 64, epochs: 12, batch_size: 32, optimizer: adamw, learning_rate: 0.003, weight_decay: 0.05,
       class_weight: 4, jitter: 0.08}
  blur-0.03: {<<: *safe-yolo, dataset: blur-0.03}
  blur-0.045: {<<: *safe-yolo, dataset: blur-0.045}
  blur-0.09: {<<: *safe-yolo, dataset: blur-0.09}
  # It measures the originals in memory, and what is stored has the default blur.
  probe: {dataset: blur-0.09, model: probe, options: {encoder: facebook/dinov2-small}}
