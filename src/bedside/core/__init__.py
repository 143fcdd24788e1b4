"""What every other package stands on: errors, files, parallel work, the workspace, manifests, shards, intervals."""
