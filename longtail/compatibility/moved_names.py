"""The one table of public names that have moved since a release.

An entry is `module:name`, or a whole `module` whose names all went to one place. Both sides are
written without the leading `longtail.`, and the right side is always today's place.
"""

MOVED = {
    "architectures:network_type": "nets.parts.network:network_type",
    "behaviour.gathering": "behaviour.probe_sets",
    "behaviour.gathering:gather": "behaviour.probe_sets:build_probe_sets",
    "corpora.met": "corpora.seen_hashes",
    "corpora.met:read_met": "corpora.seen_hashes:read_hashes",
    "corpora.met:save_met": "corpora.seen_hashes:save_hashes",
    "corpora.twins": "corpora.near_duplicates",
    "corpora.twins:twin_key": "corpora.near_duplicates:near_duplicate_key",
    "labelling.folder": "labelling.storage.folder",
    "labelling.folder:Folder": "labelling.storage.folder:ShardFolder",
    "projects.creating:upgrade": "projects.upgrading:upgrade",
    "runtime.links:LIBRARY": "projects.template:LIBRARY",
    "runtime.links:LIBRARY_LINK": "compatibility.retired:LIBRARY_LINK",
    "runtime.links:check_library_link": "compatibility.retired:check_library_link",
    "runtime.outputs:whole_file": "runtime.outputs:atomic_file",
    "runtime.outputs:whole_folder": "runtime.outputs:atomic_folder",
    "studies.standings": "studies.leaderboard",
    "studies.standings:standings": "studies.leaderboard:leaderboard",
    "training.calibrating": "packaging.calibration",
    "training.data:Tweets": "training.data:TweetDataModule",
    "training.fit:train_model": "packaging.model_folder:train_model",
    "training.network:fit_network": "training.network:fit",
    "training.plan": "training.schedule",
    "training.plan:Plan": "training.schedule:BatchSchedule",
    "training.saving:save_model": "compatibility.retired:save_model",
    "training.plan:WINDOW_BLOCKS": "training.schedule:BUFFER_BLOCKS",
    "training.settings:Loop": "training.settings:TrainerSettings",
    "training.settings:Mix": "training.settings:PseudoLabelSettings",
}
