"""Zhang and Luo's (2019) base CNN, which is also their Gambäck and Sikdar baseline."""

from longtail.models.layers import BranchSettings, FlatNetwork


class ModelSettings(BranchSettings):
    pass


class Net(FlatNetwork):
    pass
