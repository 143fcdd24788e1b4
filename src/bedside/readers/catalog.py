"""Well-known sets that a study can name with `data:`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Download:
    file: str
    url: str
    checksum: str | None
    """As `download.fetch` takes it."""


@dataclass(frozen=True)
class Published:
    where: str
    """Where a person gets it."""
    downloads: tuple[Download, ...] = ()
    credit: str | None = None
    """What its licence asks a model that learned from it to say."""


_FIGSHARE = "https://ndownloader.figshare.com/files"
_PHYSIONET = "https://physionet.org/static/published-projects/pmd"
_HLPPDAT = "https://github.com/jakubarm/HLPPDat"

# In BEDSIDE_DATA each is a folder or zip file of the same name.
CATALOG = {
    "london": Published(
        "https://doi.org/10.6084/m9.figshare.5047666.v5",
        (
            Download("neutral_front.zip", f"{_FIGSHARE}/8541961", "md5:236c1c94defbb34a79074b195841cfd6"),
            Download("smiling_front.zip", f"{_FIGSHARE}/8541964", "size:53522950"),
        ),
    ),
    "pmd": Published(
        "https://physionet.org/content/pmd/1.0.0/",
        # It is checked against the SHA256SUMS.txt inside.
        (
            Download(
                "pmd.zip", f"{_PHYSIONET}/a-pressure-map-dataset-for-in-bed-posture-classification-1.0.0.zip", None
            ),
        ),
        "PhysioNet's pressure maps, by Pouyan et al. (2017), under ODC-By 1.0",
    ),
    "hlppdat": Published(
        _HLPPDAT,
        # The commit fixes its contents. GitHub does not promise to pack them into the same bytes every time.
        (Download("hlppdat.zip", f"{_HLPPDAT}/archive/0a08f2b271e80ef886f25b15e17b20bb9f074c28.zip", None),),
        "HLPPDat, by Husak, Mihalik, Arm et al. (Brno University of Technology, 2025), under CC BY-NC-SA 4.0, "
        "for non-commercial use only",
    ),
    "fer2013": Published("Kaggle's 'Challenges in Representation Learning: Facial Expression Recognition Challenge'"),
    "ferplus": Published("https://github.com/microsoft/FERPlus, whose script makes the pictures from fer2013.csv"),
    "raf-db": Published("its authors, by application at http://www.whdeng.cn/RAF/model1.html"),
    "affectnet": Published("its authors, by application at http://mohammadmahoor.com/affectnet/"),
    "ck-plus": Published("its authors at the University of Pittsburgh, by application"),
    "jaffe": Published("its authors, by application on Zenodo"),
    "cmu-faces": Published("the UCI repository, https://doi.org/10.24432/C5JC79"),
}
