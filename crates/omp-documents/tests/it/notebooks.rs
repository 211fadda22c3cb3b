use crate::project;
use serde_json::{Value, json};

const NOTEBOOK: &str = r##"{
 "cells": [
  {
   "cell_type": "markdown",
   "id": "m",
   "metadata": {},
   "source": "# Caf\u00e9\n# %% [code]\n"
  },
  {
   "cell_type": "code",
   "execution_count": 1,
   "id": "c",
   "metadata": {"rate": 1e-05},
   "outputs": [{"output_type": "stream", "name": "stdout", "text": "OUTPUT"}],
   "source": [
    "a = 1\n",
    "b = 2"
   ]
  }
 ],
 "metadata": {"big": 123456789012345678901234567890},
 "nbformat": 4,
 "nbformat_minor": 5
}
"##;

#[tokio::test]
async fn an_edit_changes_no_other_byte() {
    let project = project();
    for ending in ["\n", "\r\n"] {
        let file = NOTEBOOK.replace('\n', ending);
        project.put("a.ipynb", &file);
        let shown = project.read("a.ipynb").await.unwrap();
        let cells = "1:# %% [markdown] cell:0\n2:# Café\n3:# %%% [code]\n4:\n5:# %% [code] cell:1\n6:a = 1\n7:b = 2";
        assert_eq!(shown.split_once('\n').unwrap().1, cells);
        project.edit("a.ipynb", "PUT 7.=7:\n+b = 3").await.unwrap();
        assert_eq!(project.text("a.ipynb"), file.replace("b = 2", "b = 3"));
    }
    assert!(project.read("a.ipynb:raw").await.unwrap().contains("OUTPUT"));
}

#[tokio::test]
async fn cells_are_added_and_retyped_and_the_new_tag_holds() {
    let project = project();
    project.put("a.ipynb", NOTEBOOK);
    let told = project.edit("a.ipynb", "PUT <1:\n+# %% [code]\n+new\nPUT 5.=5:\n+# %% [raw] cell:1").await.unwrap();
    assert_eq!(told.lines().next(), project.read("a.ipynb").await.unwrap().lines().next());
    let saved: Value = serde_json::from_str(&project.text("a.ipynb")).unwrap();
    let cells = &saved["cells"];
    assert_eq!((&cells[0]["source"], &cells[0]["outputs"]), (&json!(["new"]), &json!([])));
    assert!(cells[0]["id"].is_string() && cells[2]["id"] == "c" && cells[2].get("outputs").is_none());
    assert!(project.edit("a.ipynb", "PUT <1:\n+stray").await.unwrap_err().contains("Start with"));
}

#[tokio::test]
async fn notebooks_are_written_and_moved_as_json() {
    let project = project();
    project.write("a.ipynb", "# %% [code]\nx\n").await.unwrap();
    assert!(project.text("a.ipynb").contains("\"nbformat\": 4"));
    project.write("a.ipynb", NOTEBOOK).await.unwrap();
    assert!(project.write("a.ipynb", "{}").await.unwrap_err().contains("not a valid notebook"));
    project.edit("a.ipynb", "MV a.bak").await.unwrap();
    assert_eq!(project.text("a.bak"), NOTEBOOK);
}
