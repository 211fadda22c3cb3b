build/page.txt: page.txt
	mkdir -p build
	cp page.txt build/page.txt

words:
	wc -w page.txt
