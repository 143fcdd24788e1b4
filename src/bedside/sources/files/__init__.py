"""Opening files: folders and zips, pictures, videos, mat recordings and tables."""
