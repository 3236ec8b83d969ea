package admincmd

import "testing"

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	for name, want := range map[string]string{
		"": "", "film": "film", "mars": "mars", "Émile": "Émile", "=1+1": "'=1+1", "@sum": "'@sum", "007": "'007", " x": "' x",
		"a;=1": "a;'=1", "TRUE": "'TRUE", "Jan 5": "'Jan 5", "SEPT2": "'SEPT2",
	} {
		if got := asCell(name); got != want {
			t.Errorf("%q became %q, not %q", name, got, want)
		}
	}
}
