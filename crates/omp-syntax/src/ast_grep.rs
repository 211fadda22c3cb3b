//! `ast_grep`: search by the shape of code.

use crate::{
    language,
    query::Query,
    search::{Search, load},
};
use anyhow::{Context, Result};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    text::count,
    tool::{Access, Exposure, Tier},
};
use omp_tools::kit::{Args, PATH, header, numbered, tag_of};
use serde_json::{Value, json};

const MAX_MATCHES: usize = 50;
const MAX_LINES_OF_A_MATCH: usize = 12;

const DESCRIPTION: &str = "Search code by syntax, not text. `pat` is one whole piece of code, in which $NAME stands \
for any one node, $$$NAME for any number of them, and $_ and $$$ for the same without a name. Names are upper case; one \
used twice must match the same code. Layout does not matter, and text in comments and strings does not match. \
Examples: fetch($URL, $$$) or if ($C) { $$$BODY }. Hits (*N:text) can be edited without a read.";

pub struct AstGrep;

#[async_trait]
impl Tool for AstGrep {
    fn name(&self) -> &str {
        "ast_grep"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let properties = json!({
            "pat": {"type": "string"},
            "path": {"type": "string", "description": "File, folder or glob; separate several with ;"},
            "skip": {"type": "integer", "description": "Matches to pass over"},
        });
        ToolSpec::new(
            "ast_grep",
            &format!("{DESCRIPTION} Languages: {}.", language::NAMES),
            json!({"type": "object", "properties": properties, "required": ["pat"]}),
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Indexed
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(Tier::Read)
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let args = Args(&args);
        let query = Query::new(args.required(&["pat", "pattern"])?, Vec::new());
        let skip = args.number(&["skip"])?.unwrap_or(0);
        let search = Search::run(vec![query], args.text(PATH)?.unwrap_or("."), context).await?;
        let (workspace, budget) = (context.workspace.clone(), omp_tools::result_budget(context));
        let (rows, search) =
            tokio::task::spawn_blocking(move || (page(&search, skip, budget, &workspace), search)).await?;
        let rows = rows?;
        let mut output =
            ToolOutput::text(if rows.is_empty() { "No matches found".to_owned() } else { rows.join("\n") });
        for note in &search.notes {
            output.add_note(note);
        }
        Ok(output.with_details(json!({"fileCount": search.files.len()})))
    }
}

/// The rows of the matches after the first `skip`, under their files' headers.
fn page(search: &Search, skip: usize, budget: usize, workspace: &Workspace) -> Result<Vec<String>> {
    let (mut rows, mut bytes, mut passed) = (Vec::<String>::new(), 0_usize, 0_usize);
    for (nth, file) in search.files.iter().enumerate() {
        let name = search.scope.roots[file.root].display(&file.path, workspace);
        let document = load(&file.path).with_context(|| format!("{name} changed during the search"))?;
        let lines: Vec<&str> = document.text.lines().collect();
        let (mut heading, mut unshown) = (Some(header(&name, tag_of(&document.text))), 0);
        for hit in search.matches(file, &document.text)?.hits {
            if passed < skip {
                passed += 1;
                continue;
            }
            if passed - skip == MAX_MATCHES || bytes > budget {
                let files = count(search.files.len() - nth, "file");
                rows.push(format!("[… matches in {files} left out; narrow the search, or pass skip:{passed}]"));
                return Ok(rows);
            }
            passed += 1;
            let (first, end) = (document.line_at(hit.span.start), document.line_at(hit.span.end - 1) + 1);
            let (shown_end, added) = (end.min(first + MAX_LINES_OF_A_MATCH), rows.len());
            rows.extend(heading.take());
            rows.extend((first.max(unshown)..shown_end).map(|index| format!("*{}", numbered(index, lines[index]))));
            if shown_end < end {
                rows.push(format!("[… the rest of the match, to line {end}, left out]"));
            }
            unshown = shown_end.max(unshown);
            bytes += rows[added..].iter().map(|row| row.len() + 1).sum::<usize>();
        }
    }
    Ok(rows)
}
