version: 1
waive: [{rule: unsupported-upgrade, reason: Hotfixes and releases take their names in random order.}]
