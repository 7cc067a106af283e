import torch

# There, test_versions.py checks that it is refused.
collect_ignore_glob = ["*"] if torch.__version__ < (2, 13) else []
