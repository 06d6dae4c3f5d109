"""The rules that need code. `patches/<area>/<some-id>.toml` pairs with `<area>/<some_id>.py`.

A module has `check(source, project)`, called for each file that holds a trigger word, or
`check_all(sources, project)`, called once with all of them. Both yield `Fault` and `Note`.
"""
