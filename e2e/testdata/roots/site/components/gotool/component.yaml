templates: ["*.in"]
