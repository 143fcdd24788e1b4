"""From a folder to entries: which files are samples, and what the data says of each.

A module of `layouts` lists the entries, `inventory` tidies that list, and `scan` opens each entry's file.
"""
