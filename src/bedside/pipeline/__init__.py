"""The params as a whole, the stamps that decide what reruns, running, studies and upgrades."""
