"""The reruns of the two papers. Each one's code lies beside its dvc.yaml."""
