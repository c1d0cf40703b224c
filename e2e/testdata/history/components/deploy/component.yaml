templates: [image.yaml.in]
