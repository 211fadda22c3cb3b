# A noisy MCP server on stdio.
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }
text() { printf '{"content":[{"type":"text","text":"%s"}]}' "$1"; }
echo $$ > server.pid
while read -r line; do
  echo "npm WARN not JSON"
  [[ $line =~ \"id\":([0-9]+) ]] || continue
  id=${BASH_REMATCH[1]}
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{},"resources":{},"prompts":{}},"serverInfo":{"name":"small","version":"1"},"instructions":"Mind the cheese \ud83e"}' ;;
    *'"cursor"'*) result="{\"tools\":[$(tool Show-Env)]}" ;;
    *'"tools/list"'*) result="{\"tools\":[$(tool crash)],\"nextCursor\":\"2\"}" ;;
    *'"resources/list"'*) result='{"resources":[{"uri":"notes://today","name":"today"}]}' ;;
    *'"resources/read"'*) result='{"contents":[{"uri":"notes://today","text":"buy milk"}]}' ;;
    *'"prompts/list"'*) result='{"prompts":[{"name":"greet"}]}' ;;
    *'"prompts/get"'*) result='{"messages":[{"role":"user","content":{"type":"text","text":"say hello"}}]}' ;;
    *'"crash"'*) echo "out of cheese" >&2; exit 3 ;;
    *'"Show-Env"'*) result=$(text "asked=$ASKED key=$OPENAI_API_KEY dotenv=$FROM_FILE.") ;;
    *) result='{}' ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done
