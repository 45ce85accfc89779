"""`search.js` against the library's search, in a browser."""

QUERIES = [
    "training freezes",
    "cpu oom",
    "DistBackendError",
    "SSLError behind a proxy",
    "TensorFlow doesn’t see my GPUs",
    "LoRA loss is NaN",
    "stopped after retries",
    "chekpoint wont load",
    "constructor",
    "kafka consumer lag",
    "blurry generated images",
    "gpu memory gets filled by a small model 12345",
    "cannot write /mnt/okapi/runs/quagga/zebra/model.bin for alice on gpubox since the disk quota is used up",
    "größe des Tensors",
    "the " * 127 + "quota cuda",
]


def test_the_site_ranks_as_the_library_does(open_page, site, team_base):
    page = open_page((site / "index.html").as_uri(), site.as_uri() + "/", offline=True)
    found = page.evaluate("queries => Promise.all(queries.map(query => search(query, 10, true)))", QUERIES)
    expected = [[result.id for result in team_base.search(query, 10)] for query in QUERIES]
    assert [[result["id"] for result in results] for results in found] == expected
    assert all(expected[:8])


def test_the_site_marks_the_words_that_the_library_does(open_page, site, team_base):
    page = open_page((site / "index.html").as_uri(), site.as_uri() + "/", offline=True)
    [found] = page.evaluate("search('dask oom', 1, true)")
    [result] = team_base.search("dask oom", 1)
    marked = [result.snippet[start:end] for start, end in result.highlights]
    assert [text for text, is_marked in found["snippet"] if is_marked] == marked != []
