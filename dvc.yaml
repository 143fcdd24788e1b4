# The same in every workspace. Edit params.yaml, not this file.
#
# `check` validates params.yaml and writes one stamp for each stage below: the stage's resolved params, and
# fingerprints of its code and raw inputs. A stage depends on its stamp, so it reruns when exactly those change.
# `push: false` marks personal data, which stays in the local cache. Private files are `persist`, because
# DVC's run cache would otherwise copy them in spite of `cache: false`.
# A remote thus holds only models, so in a clone run `dvc pull train export`: a bare `dvc pull` misses the rest.
# Only metrics/headline/ is declared as `metrics`, since every figure there is a column of `dvc exp show`.
params:
  - params.yaml

stages:
  check:
    cmd: python -m bedside.stages.check
    always_changed: true
    outs:
      - .bedside/plan: {push: false}

  collect:
    foreach: ${sources}
    do:
      cmd: python -m bedside.stages.collect ${key}
      deps:
        - .bedside/plan/collect/${key}.json
      outs:
        - data/sources/${key}/collect: {push: false}
        - private/links/${key}.parquet: {cache: false, persist: true}
        - metrics/collect/${key}.json: {cache: false}

  locate:
    foreach: ${sources}
    do:
      cmd: python -m bedside.stages.locate ${key}
      deps:
        - .bedside/plan/locate/${key}.json
        - data/sources/${key}/collect
      outs:
        - data/sources/${key}/locate: {push: false}
        - metrics/locate/${key}.json: {cache: false}

  # DVC cannot depend on a list of sources, so this hands each dataset the rows of its sources.
  join:
    cmd: python -m bedside.stages.join
    deps:
      - .bedside/plan/join.json
      - data/sources
    outs:
      - data/joined: {push: false}

  split:
    foreach: ${datasets}
    do:
      cmd: python -m bedside.stages.split ${key}
      deps:
        - .bedside/plan/split/${key}.json
        - data/joined/${key}
      outs:
        - data/datasets/${key}/split: {push: false}
        - private/ledgers/${key}.json: {cache: false, persist: true}
        - metrics/split/${key}.json: {cache: false}

  anonymize:
    foreach: ${datasets}
    do:
      cmd: python -m bedside.stages.anonymize ${key}
      deps:
        - .bedside/plan/anonymize/${key}.json
        - data/datasets/${key}/split
      outs:
        - data/datasets/${key}/anonymize: {push: false}
        - metrics/anonymize/${key}.json: {cache: false}

  audit:
    foreach: ${datasets}
    do:
      cmd: python -m bedside.stages.audit ${key}
      deps:
        - .bedside/plan/audit/${key}.json
        - data/datasets/${key}/split
        - data/datasets/${key}/anonymize
      outs:
        - metrics/audit/${key}.json: {cache: false}
      metrics:
        - metrics/headline/audit/${key}.json: {cache: false}

  augment:
    foreach: ${datasets}
    do:
      cmd: python -m bedside.stages.augment ${key}
      deps:
        - .bedside/plan/augment/${key}.json
        - data/datasets/${key}/anonymize
      outs:
        - data/datasets/${key}/augment: {push: false}
        - metrics/augment/${key}.json: {cache: false}

  filter:
    foreach: ${datasets}
    do:
      cmd: python -m bedside.stages.filter ${key}
      deps:
        - .bedside/plan/filter/${key}.json
        - data/datasets/${key}/anonymize
        - data/datasets/${key}/augment
      outs:
        - data/datasets/${key}/filter: {push: false}
        - metrics/filter/${key}.json: {cache: false}

  train:
    foreach: ${experiments}
    do:
      cmd: python -m bedside.stages.train ${key}
      deps:
        - .bedside/plan/train/${key}.json
        - data/datasets/${item.dataset}/anonymize
        - data/datasets/${item.dataset}/augment
        - data/datasets/${item.dataset}/filter
      outs:
        - data/experiments/${key}/train

  evaluate:
    foreach: ${experiments}
    do:
      cmd: python -m bedside.stages.evaluate ${key}
      deps:
        - .bedside/plan/evaluate/${key}.json
        - data/datasets/${item.dataset}/anonymize
        - data/datasets/${item.dataset}/filter
        - data/experiments/${key}/train
      outs:
        - data/experiments/${key}/evaluate: {push: false}
        - metrics/evaluate/${key}.json: {cache: false}
      metrics:
        - metrics/headline/evaluate/${key}.json: {cache: false}
      plots:
        - metrics/plots/${key}: {cache: false}

  export:
    foreach: ${experiments}
    do:
      cmd: python -m bedside.stages.export ${key}
      deps:
        - .bedside/plan/export/${key}.json
        - data/datasets/${item.dataset}/anonymize
        - data/experiments/${key}/train
        - metrics/evaluate/${key}.json
      outs:
        - data/experiments/${key}/export

  report:
    cmd: python -m bedside.stages.report
    deps:
      - .bedside/plan/report.json
      - data/experiments
      - metrics
    outs:
      - reports: {cache: false, persist: true}
      - .bedside/mlflow/synced.json: {cache: false}
