module bench

go 1.27

require github.com/neap-db/neap/bindings/go v0.0.0

replace github.com/neap-db/neap/bindings/go => ../../../../bindings/go
