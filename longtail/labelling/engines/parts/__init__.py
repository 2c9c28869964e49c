"""The models and runtimes that engines are made of. They are imported only when used."""
